#include <cstdint>

#include "base/numeric.h"
#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// The float product of knn/prefilter_bound.h, which never stores its cells, and what prepares its
// input.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kEdge = kFilterEdge;
constexpr int kSlab = 8;
// A thread has two runs of four references, half a block apart, and the same of queries.
constexpr int kRun = 4;
constexpr int kSide = 2 * kRun;
static_assert(kSlab * kEdge == kThreads * kRun && kEdge * kEdge == kThreads * kSide * kSide);

template <class Metric>
__global__ void embed_kernel(const Embedding points, const double* __restrict__ centre) {
  const std::int64_t place = std::int64_t{blockIdx.x} * kEdge + threadIdx.x;
  float* u = points.values + place;
  if (place < points.count) {
    const double* row = points.rows + points.row_at(place) * (points.columns + Metric::kSummaries);
    points.half_squares[place] = embed_row<Metric>(row, points.columns, centre, u, points.padded);
  } else {
    for (int k = 0; k < points.columns; ++k) u[k * points.padded] = 0;
    points.half_squares[place] = kNotANumber<float>;
  }
}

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

// A warp fetches one column of each slab.
class Fetcher {
 public:
  __device__ Fetcher(const Embedding& points, std::int64_t first)
      : next_(points.values + warp() * points.padded + first + std::int64_t{lane()} * kRun),
        step_(kSlab * points.padded) {}

  __device__ void fetch(int columns_left) {
    if (warp() < columns_left) held_ = *reinterpret_cast<const Run*>(next_);
    next_ += step_;
  }
  __device__ void publish(float (*slab)[kEdge]) const {
    reinterpret_cast<Run*>(slab[warp()])[lane()] = held_;
  }

 private:
  const float* next_;
  std::int64_t step_;
  Run held_{};
};

__global__ void __launch_bounds__(kThreads, 2)
    filter_kernel(const Search search, std::int64_t first_place) {
  alignas(16) __shared__ float reference_slabs[2][kSlab][kEdge];
  alignas(16) __shared__ float query_slabs[2][kSlab][kEdge];
  const std::int64_t place = first_place + std::int64_t{blockIdx.y} * kEdge;
  const std::int64_t query = std::int64_t{blockIdx.x} * kEdge;
  // A warp is 8 by 4 threads, so that each of its reads from a slab takes one pass.
  const int down = warp() % 2 * 8 + lane() % 8;
  const int across = warp() / 2 * 4 + lane() / 8;

  Fetcher references(search.references, place);
  Fetcher queries(search.queries, query);
  int columns_left = search.queries.columns;
  references.fetch(columns_left);
  queries.fetch(columns_left);
  float sums[kSide][kSide];
  const Side half_squares(search.references.half_squares + place, down);
#pragma unroll
  for (int cell = 0; cell < kSide * kSide; ++cell) {
    sums[cell / kSide][cell % kSide] = -half_squares[cell % kSide];
  }

  for (int buffer = 0; columns_left > 0; columns_left -= kSlab, buffer ^= 1) {
    references.publish(reference_slabs[buffer]);
    queries.publish(query_slabs[buffer]);
    __syncthreads();
    references.fetch(columns_left - kSlab);
    queries.fetch(columns_left - kSlab);
    const auto add = [&](int k) {
      const Side a(reference_slabs[buffer][k], down);
      const Side b(query_slabs[buffer][k], across);
#pragma unroll
      for (int cell = 0; cell < kSide * kSide; ++cell) {
        float& sum = sums[cell / kSide][cell % kSide];
        sum = fmaf(a[cell % kSide], b[cell / kSide], sum);
      }
    };
    if (columns_left >= kSlab) {
#pragma unroll
      for (int k = 0; k < kSlab; ++k) add(k);
    } else {
#pragma unroll 1
      for (int k = 0; k < columns_left; ++k) add(k);
    }
  }

  const Shortlists& shortlists = search.shortlists;
  const Side marks(shortlists.marks + query, across);
#pragma unroll
  for (int j = 0; j < kSide; ++j) {
    float best = sums[j][0];
#pragma unroll
    for (int i = 1; i < kSide; ++i) best = fmaxf(best, sums[j][i]);
    if (!(best >= marks[j])) continue;
    unsigned passed = 0;
#pragma unroll
    for (int i = 0; i < kSide; ++i) passed |= sums[j][i] >= marks[j] ? 1U << i : 0;
    const std::int64_t own = query + Side::offset(across, j);
    int at = atomicAdd(shortlists.counts + own, __popc(passed));
    for (; passed != 0 && at < shortlists.capacity; passed &= passed - 1, ++at) {
      shortlists.places[own * shortlists.capacity + at] =
          static_cast<std::int32_t>(place) +
          Side::offset(down, __ffs(static_cast<int>(passed)) - 1);
    }
  }
}

}  // namespace

void launch_embed(const DistanceJob& job, const Embedding& points, const double* centre,
                  cudaStream_t stream) {
  Metrics::with_embedded(job.metric, [&](auto metric) {
    embed_kernel<decltype(metric)>
        <<<static_cast<unsigned>(points.padded / kEdge), kEdge, 0, stream>>>(points, centre);
  });
  check(cudaGetLastError(), "convert points on the GPU");
}

void launch_filter(const Search& search, Range places, cudaStream_t stream) {
  const dim3 grid(static_cast<unsigned>(search.queries.padded / kEdge),
                  static_cast<unsigned>(places.count / kEdge));
  filter_kernel<<<grid, kThreads, 0, stream>>>(search, places.first);
  check(cudaGetLastError(), "start the filter kernel");
}

}  // namespace gpustats::cuda
