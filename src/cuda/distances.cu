#include <cstdint>
#include <type_traits>

#include "core/arithmetic.h"
#include "core/metrics.h"
#include "cuda/check.h"
#include "cuda/kernels.h"

// One kernel for every metric. A thread owns kSide x kSide pairs and takes their columns in order,
// so no sum is ever split. A block stages a slab of its rows' columns in shared memory, and fetches
// the next slab while it works on that one.

namespace gpustats::cuda {
namespace {

constexpr int kThreadsAcross = 16;
constexpr int kThreads = kThreadsAcross * kThreadsAcross;
constexpr int kFetches = 2;

template <int kThreadSide>
struct Shape {
  static constexpr int kSide = kThreadSide;
  static constexpr int kEdge = kSide * kThreadsAcross;
  static constexpr int kColumnsPerFetch = kThreads / kEdge;
  static constexpr int kSlab = kFetches * kColumnsPerFetch;
};

// Large blocks read shared memory least. Small ones fill the device with less work, and leave the
// registers that a longer step needs.
using Large = Shape<4>;
using Small = Shape<2>;
static_assert(Large::kEdge == kDistanceBlockEdge);

template <class Metric>
constexpr bool kIsCheap = Metric::kCost <= 3;

// One thread's part in moving a block's rows from global to shared memory, by way of registers.
template <class Real, class Block>
class Fetcher {
 public:
  // Past the last row it fetches that row again, for pairs that are never stored.
  __device__ Fetcher(const Operand& operand, unsigned block)
      : step_(Block::kColumnsPerFetch * operand.stride) {
    const std::int64_t wanted = std::int64_t{block} * Block::kEdge + row();
    next_ = static_cast<const Real*>(operand.data) + column(0) * operand.stride +
            (wanted < operand.rows ? wanted : operand.rows - 1);
  }

  __device__ void fetch(int columns_left) {
#pragma unroll
    for (int i = 0; i < kFetches; ++i, next_ += step_) {
      held_[i] = column(i) < columns_left ? __ldg(next_) : 0;
    }
  }

  __device__ void publish(Real (*slab)[Block::kEdge]) const {
#pragma unroll
    for (int i = 0; i < kFetches; ++i) slab[column(i)][row()] = held_[i];
  }

 private:
  __device__ static unsigned row() { return threadIdx.x % Block::kEdge; }
  __device__ static int column(int fetch) {
    return fetch * Block::kColumnsPerFetch + static_cast<int>(threadIdx.x / Block::kEdge);
  }

  const Real* next_;
  std::int64_t step_;
  Real held_[kFetches] = {};
};

// One thread's pairs. Its rows are kThreadsAcross apart, so that a warp's stores are contiguous.
// The carry has a plane for each sum and one for the count of dropped columns.
template <class Metric, class Real, class Block, bool kScreen>
class Pairs {
 public:
  __device__ Pairs(const Metric& metric, const Launch& launch) : metric_(metric), launch_(launch) {
    if (launch.first) return;
    for_each_stored([&](int pair, std::int64_t offset, std::int64_t /*i*/, std::int64_t /*j*/) {
      for (int i = 0; i < Metric::kSums; ++i) sums_[pair][i] = plane(i)[offset];
    });
  }

  __device__ __forceinline__ void add(const Real* left, const Real* right) {
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      const Real a = left[row(pair)];
      const Real b = right[column(pair)];
      if constexpr (kScreen) {
        add_if_usable(metric_, sums_[pair], dropped_[pair], a, b);
      } else {
        metric_.add(sums_[pair], a, b);
      }
    }
  }

  __device__ __forceinline__ void store(Real all_columns, double missing) const {
    for_each_stored([&](int pair, std::int64_t offset, std::int64_t i, std::int64_t j) {
      Real dropped = dropped_[pair];
      if (!launch_.first) dropped += plane(Metric::kSums)[offset];
      if (launch_.last) {
        const PairFacts<Real> facts{
            all_columns, dropped, {summary(launch_.left, i), summary(launch_.right, j)}};
        launch_.values[offset] = distance_from(metric_, sums_[pair], facts, missing);
        return;
      }
      for (int sum = 0; sum < Metric::kSums; ++sum) plane(sum)[offset] = sums_[pair][sum];
      plane(Metric::kSums)[offset] = dropped;
    });
  }

 private:
  static constexpr int kPairs = Block::kSide * Block::kSide;

  __device__ static unsigned row(int pair) {
    return threadIdx.x % kThreadsAcross + pair % Block::kSide * kThreadsAcross;
  }
  __device__ static unsigned column(int pair) {
    return threadIdx.x / kThreadsAcross * Block::kSide + pair / Block::kSide;
  }
  __device__ static Real summary(const Operand& x, std::int64_t row) {
    return Metric::kSummaries == 0
               ? 0
               : static_cast<const Real*>(x.data)[(x.columns - 1) * x.stride + row];
  }
  [[nodiscard]] __device__ Real* plane(int index) const {
    return static_cast<Real*>(launch_.carry) + index * launch_.cells.size();
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_stored(Visit visit) const {
    const Cells cells = launch_.cells;
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      const std::int64_t i = blockIdx.x * Block::kEdge + row(pair);
      const std::int64_t j = blockIdx.y * Block::kEdge + column(pair);
      if (i < cells.rows && j < cells.columns && i >= cells.top(j)) {
        visit(pair, cells.offset(i, j), i, j);
      }
    }
  }

  const Metric& metric_;
  const Launch& launch_;
  Real sums_[kPairs][Metric::kSums] = {};
  Real dropped_[kPairs] = {};
};

template <class Metric, class Real, class Block, bool kScreen>
__global__ void __launch_bounds__(kThreads, 2)
    distance_kernel(const Metric metric, const Launch launch, Real all_columns, double missing) {
  if (launch.cells.packed && blockIdx.x < blockIdx.y) return;

  constexpr int kSlab = Block::kSlab;
  alignas(16) __shared__ Real left_slabs[2][kSlab][Block::kEdge];
  alignas(16) __shared__ Real right_slabs[2][kSlab][Block::kEdge];
  Fetcher<Real, Block> left(launch.left, blockIdx.x);
  Fetcher<Real, Block> right(launch.right, blockIdx.y);
  Pairs<Metric, Real, Block, kScreen> pairs(metric, launch);

  auto columns_left =
      static_cast<int>(launch.left.columns) - (launch.last ? Metric::kSummaries : 0);
  left.fetch(columns_left);
  right.fetch(columns_left);
  // One barrier a slab is enough: a buffer is rewritten two barriers after it was filled.
  for (int buffer = 0; columns_left > 0; columns_left -= kSlab, buffer ^= 1) {
    left.publish(left_slabs[buffer]);
    right.publish(right_slabs[buffer]);
    __syncthreads();
    left.fetch(columns_left - kSlab);
    right.fetch(columns_left - kSlab);
    // Unrolling a costly metric would only cost compile time.
    if (kIsCheap<Metric> && columns_left >= kSlab) {
#pragma unroll
      for (int k = 0; k < kSlab; ++k) pairs.add(left_slabs[buffer][k], right_slabs[buffer][k]);
    } else {
#pragma unroll 1
      for (int k = 0; k < min(columns_left, kSlab); ++k) {
        pairs.add(left_slabs[buffer][k], right_slabs[buffer][k]);
      }
    }
  }
  pairs.store(all_columns, missing);
}

template <class Real, class Block, bool kScreen, class Metric>
void launch_blocks(const Metric& metric, const DistanceJob& job, const Launch& launch) {
  const dim3 grid(static_cast<unsigned>(ceil_div(launch.cells.rows, Block::kEdge)),
                  static_cast<unsigned>(ceil_div(launch.cells.columns, Block::kEdge)));
  distance_kernel<Metric, Real, Block, kScreen><<<grid, kThreads, 0, launch.stream>>>(
      metric, launch, static_cast<Real>(job.pairing.depth() - Metric::kSummaries), job.missing);
  check(cudaGetLastError(), "start the distance kernel");
}

template <class Real, class Metric>
void launch_metric(const Metric& metric, const DistanceJob& job, const Launch& launch,
                   int multiprocessors) {
  if constexpr (Metric::kDropsColumns) {
    if (Metric::kDropsFinite || !launch.finite) {
      return launch_blocks<Real, Small, true>(metric, job, launch);
    }
  }
  if constexpr (kIsCheap<Metric>) {
    const std::int64_t blocks = launch.cells.size() / Large::kEdge / Large::kEdge;
    if (blocks >= 3 * std::int64_t{multiprocessors}) {
      return launch_blocks<Real, Large, false>(metric, job, launch);
    }
  }
  if constexpr (!Metric::kDropsFinite) launch_blocks<Real, Small, false>(metric, job, launch);
}

}  // namespace

void launch_distances(const DistanceJob& job, const Launch& launch, int multiprocessors) {
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    if constexpr (std::decay_t<decltype(metric)>::kAllowsSingle) {
      if (job.pairing.arithmetic == Element::float32) {
        return launch_metric<float>(metric, job, launch, multiprocessors);
      }
    }
    launch_metric<double>(metric, job, launch, multiprocessors);
  });
}

}  // namespace gpustats::cuda
