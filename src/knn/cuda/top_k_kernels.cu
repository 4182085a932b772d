#include <cstdint>
#include <type_traits>

#include "base/numeric.h"
#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/cuda/prefilter_kernels.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/warp.h"

// The kernels that update top-k lists, from a tile of scores or from the prefilter's candidates.
// One warp works on each query.

namespace gpustats::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarp;
// The loads that a thread has in flight while it reads a tile.
constexpr int kTopKLoads = 4;

__device__ std::int64_t own_query() { return std::int64_t{blockIdx.x} * kWarps + warp(); }

// A query's list, in shared memory while its warp works on it.
class WarpList {
 public:
  __device__ WarpList(const TopKLists& lists, std::int64_t query, bool empty)
      : global_list_(lists.neighbours + query * lists.length), length_(lists.length) {
    extern __shared__ Neighbour shared_lists[];
    list_ = shared_lists + std::int64_t{warp()} * length_;
    for (int i = lane(); i < length_; i += kWarp) {
      list_[i] = empty ? Neighbour::sentinel(lists.missing) : global_list_[i];
    }
    __syncwarp();
    read_last();
  }

  [[nodiscard]] __device__ double last_distance() const { return last_.distance; }

  // Each lane that `has_one` brings a reference, which is inserted if it comes before the list's
  // last entry. The whole warp must call this.
  __device__ void push(bool has_one, double distance, std::int64_t index) {
    has_one = has_one && bit_cast<std::int64_t>(distance) <= max_bits_;
    if (__any_sync(kAllLanes, static_cast<int>(has_one)) == 0) return;
    const Neighbour own{distance, static_cast<double>(index)};
    while (true) {
      has_one = has_one && own.before(last_);
      const int from = __ffs(static_cast<int>(__ballot_sync(kAllLanes, has_one ? 1 : 0))) - 1;
      if (from < 0) return;
      insert({__shfl_sync(kAllLanes, own.distance, from), __shfl_sync(kAllLanes, own.index, from)});
      has_one = has_one && lane() != from;
    }
  }

  __device__ void store() const {
    for (int i = lane(); i < length_; i += kWarp) global_list_[i] = list_[i];
  }

 private:
  __device__ void read_last() {
    last_ = list_[length_ - 1];
    max_bits_ = larger<std::int64_t>(sort_key(last_.distance), 0);
  }

  // Inserts in order, shifting the farther entries back by one place, from the end of the list.
  __device__ void insert(const Neighbour& newcomer) {
    for (int first = (length_ - 1) / kWarp * kWarp; first >= 0; first -= kWarp) {
      const int i = first + lane();
      const bool changes = i < length_ && newcomer.before(list_[i]);
      const bool shifts = changes && i > 0 && newcomer.before(list_[i - 1]);
      const Neighbour next = shifts ? list_[i - 1] : newcomer;
      __syncwarp();
      if (changes) list_[i] = next;
      __syncwarp();
      if (__shfl_sync(kAllLanes, static_cast<int>(shifts), 0) == 0) break;
    }
    read_last();
  }

  Neighbour* global_list_;
  int length_;
  Neighbour* list_;
  Neighbour last_{};
  // A score whose bits, as a signed integer, are above this comes after `last_`.
  std::int64_t max_bits_ = 0;
};

__global__ void __launch_bounds__(kThreads)
    top_k_kernel(const Tile tile, const double* __restrict__ values, Scores scores,
                 const TopKLists lists) {
  const std::int64_t column = own_query();
  if (column >= tile.shape.columns) return;
  WarpList list(lists, tile.first_column + column, tile.first_row == 0);
  const int rows = static_cast<int>(tile.shape.rows);
  values += column * rows;
  for (int first = 0; first < rows; first += kTopKLoads * kWarp) {
    double loaded[kTopKLoads];
#pragma unroll
    for (int load = 0; load < kTopKLoads; ++load) {
      const int row = first + load * kWarp + lane();
      loaded[load] = row < rows ? values[row] : 0;
    }
#pragma unroll
    for (int load = 0; load < kTopKLoads; ++load) {
      const int row = first + load * kWarp + lane();
      list.push(row < rows, as_distance(loaded[load], scores, lists.missing), tile.first_row + row);
    }
  }
  list.store();
}

template <class Metric>
__global__ void __launch_bounds__(kThreads)
    refine_kernel(const Metric metric, const Search search, int min_candidates) {
  const std::int64_t query = own_query();
  if (query >= search.queries.count) return;
  const int count = search.states.counts[query];
  if (count < min_candidates || count > search.states.capacity) return;

  const int length = search.frame.columns + Metric::kRowNorms;
  const std::int64_t own_row = search.queries.row_at[query];
  const Shortlist candidates = search.shortlist(query);
  WarpList list(search.lists, own_row, false);
  for (int first = 0; first < count; first += kWarp) {
    const bool has_one = first + lane() < count;
    std::int64_t row = 0;
    double distance = 0;
    if (has_one) {
      row = search.references.row_at[candidates[first + lane()].position];
      distance =
          distance_between(metric, search.references.rows + row * length,
                           search.queries.rows + own_row * length, length, search.lists.missing);
    }
    list.push(has_one, distance, row);
  }
  list.store();
  if (lane() == 0) search.finish_refining<Metric>(query, list.last_distance());
}

unsigned blocks_for(std::int64_t queries) {
  return static_cast<unsigned>(ceil_div(queries, kWarps));
}

std::size_t shared_bytes(const TopKLists& lists) {
  return sizeof(Neighbour) * kWarps * lists.length;
}

}  // namespace

GPUSTATS_KERNEL(CosineFromProducts);

void launch_top_k(const Tile& tile, const double* values, Scores scores, const TopKLists& lists,
                  cudaStream_t stream) {
  top_k_kernel<<<blocks_for(tile.shape.columns), kThreads, shared_bytes(lists), stream>>>(
      tile, values, scores, lists);
  check(cudaGetLastError(), "select neighbours");
}

void launch_refine(const DistanceJob& job, const Search& search, int min_candidates,
                   cudaStream_t stream) {
  Metrics::with_prefilter(job.metric, [&](const auto& metric) {
    refine_kernel<<<blocks_for(search.queries.count), kThreads, shared_bytes(search.lists),
                    stream>>>(metric, search, min_candidates);
  });
  check(cudaGetLastError(), "refine neighbours");
}

}  // namespace gpustats::cuda
