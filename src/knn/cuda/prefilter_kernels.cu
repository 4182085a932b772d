#include <cstdint>

#include "base/numeric.h"
#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/warp.h"

// The prefilter's kernel: the float matrix product of knn/prefilter_bound.h. It compares each
// element with its query's threshold in registers, and never stores the product. The functors of
// knn/cuda/kernels.h are instantiated here too.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kEdge = kPrefilterEdge;
constexpr int kKTileSize = 8;
// A thread takes 8 references by 8 queries. Each 8 is two runs of four, half a block apart.
constexpr int kRun = 4;
constexpr int kSide = 2 * kRun;
static_assert(kKTileSize * kEdge == kThreads * kRun && kEdge * kEdge == kThreads * kSide * kSide);

struct alignas(16) Run {
  float values[kRun];
};

// A thread's values along one edge of its square.
struct Side {
  Run runs[2];

  __device__ Side(const float* edge, int position)
      : runs{reinterpret_cast<const Run*>(edge)[position],
             reinterpret_cast<const Run*>(edge + kEdge / 2)[position]} {}
  __device__ float operator[](int i) const { return runs[i / kRun].values[i % kRun]; }
  __device__ static int offset(int position, int i) {
    return i / kRun * (kEdge / 2) + position * kRun + i % kRun;
  }
};

// Moves k-tiles from global to shared memory, by way of registers. Each warp takes one column.
class Fetcher {
 public:
  __device__ Fetcher(const PrefilterPoints& points, std::int64_t first)
      : next_(points.values + warp() * points.padded + first + std::int64_t{lane()} * kRun),
        fetch_stride_(kKTileSize * points.padded) {}

  __device__ void fetch(int columns_left) {
    if (warp() < columns_left) held_ = *reinterpret_cast<const Run*>(next_);
    next_ += fetch_stride_;
  }
  __device__ void store(float (*k_tile)[kEdge]) const {
    reinterpret_cast<Run*>(k_tile[warp()])[lane()] = held_;
  }

 private:
  const float* next_;
  std::int64_t fetch_stride_;
  Run held_{};
};

__global__ void __launch_bounds__(kThreads, 2)
    prefilter_kernel(const Search search, std::int64_t first_position) {
  alignas(16) __shared__ float reference_k_tiles[2][kKTileSize][kEdge];
  alignas(16) __shared__ float query_k_tiles[2][kKTileSize][kEdge];
  const std::int64_t position = first_position + std::int64_t{blockIdx.y} * kEdge;
  const std::int64_t query = std::int64_t{blockIdx.x} * kEdge;
  // A warp is 8 by 4 threads, so that each of its reads from a k-tile is one shared-memory access.
  const int down = warp() % 2 * 8 + lane() % 8;
  const int across = warp() / 2 * 4 + lane() / 8;

  Fetcher references(search.references, position);
  Fetcher queries(search.queries, query);
  int columns_left = search.queries.columns;
  references.fetch(columns_left);
  queries.fetch(columns_left);
  float sums[kSide][kSide];
  const Side half_squares(search.references.half_squares + position, down);
#pragma unroll
  for (int element = 0; element < kSide * kSide; ++element) {
    sums[element / kSide][element % kSide] = -half_squares[element % kSide];
  }

  for (int buffer = 0; columns_left > 0; columns_left -= kKTileSize, buffer ^= 1) {
    references.store(reference_k_tiles[buffer]);
    queries.store(query_k_tiles[buffer]);
    __syncthreads();
    references.fetch(columns_left - kKTileSize);
    queries.fetch(columns_left - kKTileSize);
    const auto add = [&](int k) {
      const Side a(reference_k_tiles[buffer][k], down);
      const Side b(query_k_tiles[buffer][k], across);
#pragma unroll
      for (int element = 0; element < kSide * kSide; ++element) {
        float& sum = sums[element / kSide][element % kSide];
        sum = fmaf(a[element % kSide], b[element / kSide], sum);
      }
    };
    if (columns_left >= kKTileSize) {
#pragma unroll
      for (int k = 0; k < kKTileSize; ++k) add(k);
    } else {
#pragma unroll 1
      for (int k = 0; k < columns_left; ++k) add(k);
    }
  }

  const Candidates& candidates = search.candidates;
  const Side thresholds(candidates.thresholds + query, across);
#pragma unroll
  for (int j = 0; j < kSide; ++j) {
    float best = sums[j][0];
#pragma unroll
    for (int i = 1; i < kSide; ++i) best = fmaxf(best, sums[j][i]);
    if (!(best >= thresholds[j])) continue;
    unsigned passed = 0;
#pragma unroll
    for (int i = 0; i < kSide; ++i) passed |= sums[j][i] >= thresholds[j] ? 1U << i : 0;
    const std::int64_t own = query + Side::offset(across, j);
    int at = atomicAdd(candidates.counts + own, __popc(passed));
    for (; passed != 0 && at < candidates.capacity; passed &= passed - 1, ++at) {
      candidates.positions[own * candidates.capacity + at] =
          static_cast<std::int32_t>(position) +
          Side::offset(down, __ffs(static_cast<int>(passed)) - 1);
    }
  }
}

}  // namespace

// MakePrefilterPoints needs a line for every kernel with kHasPrefilter.
GPUSTATS_KERNEL(MakePrefilterPoints<SquaredEuclidean>);
GPUSTATS_KERNEL(MakePrefilterPoints<Euclidean>);
GPUSTATS_KERNEL(MakePrefilterPoints<Cosine>);
GPUSTATS_KERNEL(MakePrefilterPoints<Spearman>);
GPUSTATS_KERNEL(ResetSearch);
GPUSTATS_KERNEL(CosineFromProducts);

void launch_prefilter(const Search& search, Range positions, cudaStream_t stream) {
  const dim3 grid(static_cast<unsigned>(search.queries.padded / kEdge),
                  static_cast<unsigned>(positions.count / kEdge));
  prefilter_kernel<<<grid, kThreads, 0, stream>>>(search, positions.first);
  check(cudaGetLastError(), "start the filter kernel");
}

}  // namespace gpustats::cuda
