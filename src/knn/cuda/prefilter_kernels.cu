#include <cstdint>

#include "base/numeric.h"
#include "distance/metrics.h"
#include "knn/cuda/append.h"
#include "knn/cuda/prefilter_kernels.h"
#include "knn/cuda/schedule.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/warp.h"

// The prefilter's kernel in floats. It compares each score with its query's threshold in registers,
// and stores only those that pass. The functors of knn/cuda/prefilter_kernels.h and schedule.h are
// instantiated here too.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kEdge = kTilePoints;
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
      : next_(static_cast<const float*>(points.values) + first * points.terms +
              std::int64_t{warp()} * kEdge + std::int64_t{lane()} * kRun) {}

  __device__ void fetch(int columns_left) {
    if (warp() < columns_left) held_ = *reinterpret_cast<const Run*>(next_);
    next_ += std::int64_t{kKTileSize} * kEdge;
  }
  __device__ void store(float (*k_tile)[kEdge]) const {
    reinterpret_cast<Run*>(k_tile[warp()])[lane()] = held_;
  }

 private:
  const float* next_;
  Run held_{};
};

__global__ void __launch_bounds__(kThreads, 2)
    float_prefilter_kernel(const Search search, const Round round) {
  alignas(16) __shared__ float reference_k_tiles[2][kKTileSize][kEdge];
  alignas(16) __shared__ float query_k_tiles[2][kKTileSize][kEdge];
  const std::int64_t query = std::int64_t{blockIdx.x} * kEdge;
  if (blockIdx.y >= static_cast<unsigned>(round.counts[query / kBlockQueries])) return;
  const std::int64_t position =
      std::int64_t{round.tiles_of(query / kBlockQueries)[blockIdx.y]} * kEdge;
  // A warp is 8 by 4 threads, so that each of its reads from a k-tile is one shared-memory access.
  const int down = warp() % 2 * 8 + lane() % 8;
  const int across = warp() / 2 * 4 + lane() / 8;

  Fetcher references(search.references, position);
  Fetcher queries(search.queries, query);
  int columns_left = search.queries.terms;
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

  const Side thresholds(search.states.thresholds + query, across);
  append_passing<kSide, kSide>(
      search, [&](int j, int i) { return sums[j][i]; }, [&](int j) { return thresholds[j]; },
      [&](int j) { return query + Side::offset(across, j); },
      [&](int i) { return static_cast<std::int32_t>(position) + Side::offset(down, i); });
}

}  // namespace

// These two need a line for every kernel with kHasPrefilter.
GPUSTATS_KERNEL(MakePrefilterPoints<SquaredEuclidean>);
GPUSTATS_KERNEL(MakePrefilterPoints<Euclidean>);
GPUSTATS_KERNEL(MakePrefilterPoints<Cosine>);
GPUSTATS_KERNEL(MakePrefilterPoints<Spearman>);
GPUSTATS_KERNEL(NarrowSchedules<SquaredEuclidean>);
GPUSTATS_KERNEL(NarrowSchedules<Euclidean>);
GPUSTATS_KERNEL(NarrowSchedules<Cosine>);
GPUSTATS_KERNEL(NarrowSchedules<Spearman>);
GPUSTATS_KERNEL(RankSchedules);
GPUSTATS_KERNEL(ClearLists);
GPUSTATS_KERNEL(StartQueries);
GPUSTATS_KERNEL(CountTiles);
GPUSTATS_KERNEL(ListTiles);
GPUSTATS_KERNEL(PruneCandidates);

void launch_float_prefilter(const Search& search, const Round& round, cudaStream_t stream) {
  const dim3 grid(static_cast<unsigned>(search.queries.count / kEdge),
                  static_cast<unsigned>(round.ranks.count));
  float_prefilter_kernel<<<grid, kThreads, 0, stream>>>(search, round);
  check(cudaGetLastError(), "start the filter kernel");
}

}  // namespace gpustats::cuda
