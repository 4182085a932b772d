#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/float_pair.h"
#include "distance/cuda/canberra.h"
#include "distance/cuda/kernels.h"
#include "distance/metrics.h"
#include "pairwise/cuda/tile_loop.h"
#include "runtime/cuda/check.h"

// The floating-point kernels of every metric. distance_kernel works on doubles or FloatPairs.
// rounded_kernel is faster, on values rounded to float, and leaves the elements that need
// refinement to distance_kernel.

namespace gpustats::cuda {
namespace {

// Flags an element among a tile's values. No distance is negative.
constexpr double kNeedsRefinement = -1;

template <class Metric>
constexpr bool kIsCheap = Metric::kCost <= 3;

template <class Metric>
struct Arguments {
  Metric metric;
  Launch launch;
  double all_columns;  // of the whole problem, without the row norm
  double missing;

  // The columns that this launch passes to add().
  [[nodiscard]] __device__ int columns() const {
    return static_cast<int>(launch.left.columns) - (launch.last ? Metric::kRowNorms : 0);
  }
};

template <class Metric, class Stored>
__device__ __forceinline__ auto row_norm(const MatrixView& x, unsigned row) {
  const auto* row_norms = static_cast<const Stored*>(x.data) + (x.columns - 1) * x.stride;
  return Metric::kRowNorms == 0 ? Stored{} : row_norms[row];
}

template <class Real, int kSums>
struct Sums {
  Real values[kSums];
};

// The arguments are passed by value, so that they stay in registers.
template <class Metric, class Real>
GPUSTATS_LONG_ROUTINE double finish_element(Metric metric, Sums<Real, Metric::kSums> sums,
                                            PairInfo<Real> info, double missing) {
  return distance_from(metric, sums.values, info, missing);
}

// Writes an element's running sums to the partials or, in the tile's last launch, its distance to
// the values. `sums` includes the earlier launches, and `dropped` counts this launch alone.
template <class Stored, class Metric, class Real>
__device__ __forceinline__ void epilogue(const Arguments<Metric>& in, const Real* sums,
                                         Real dropped, unsigned offset, unsigned i, unsigned j) {
  const Launch& launch = in.launch;
  if (!launch.first) dropped += launch.plane<Real>(Metric::kSums)[offset];
  if (launch.last) {
    const PairInfo<Real> info{
        static_cast<Real>(in.all_columns),
        dropped,
        {row_norm<Metric, Stored>(launch.left, i), row_norm<Metric, Stored>(launch.right, j)}};
    Sums<Real, Metric::kSums> own;
    for (int sum = 0; sum < Metric::kSums; ++sum) own.values[sum] = sums[sum];
    launch.values[offset] = finish_element(in.metric, own, info, in.missing);
    return;
  }
  for (int sum = 0; sum < Metric::kSums; ++sum) launch.plane<Real>(sum)[offset] = sums[sum];
  launch.plane<Real>(Metric::kSums)[offset] = dropped;
}

template <class Block, class Real, int kSums>
__device__ __forceinline__ void load_partials(const Launch& launch, Real (*sums)[kSums]) {
  if (launch.first) return;
  Block::for_each_kept(launch.shape, [&](int pair, unsigned offset, auto /*i*/, auto /*j*/) {
    for (int sum = 0; sum < kSums; ++sum) sums[pair][sum] = launch.plane<Real>(sum)[offset];
  });
}

// Adds the launch's columns to the thread's sums, by the metric's add(). Canberra has two faster
// forms, for thread blocks whose values allow them. kMayDrop says whether usable() is checked.
template <class Stored, class Block, bool kMayDrop, class Metric, class Real>
__device__ __forceinline__ void add_columns(const Arguments<Metric>& in,
                                            Real (*sums)[Metric::kSums], int* dropped) {
  if constexpr (std::is_same_v<Metric, Canberra> && std::is_same_v<Stored, double>) {
    if (!any_in_block<Block>(in.launch, is_zero_nan_or_extreme)) {
      mainloop<Block, double, double, true>(
          in.launch, in.columns(),
          [&](int pair, double a, double b) { sums[pair][0] += canberra_term(a, b); });
      return;
    }
    if (!any_in_block<Block>(in.launch, is_extreme)) {
      mainloop<Block, double, double, true>(
          in.launch, in.columns(),
          [&](int pair, double a, double b) { add_canberra(sums[pair][0], dropped[pair], a, b); });
      return;
    }
  }
  mainloop<Block, Stored, Stored, kIsCheap<Metric>>(
      in.launch, in.columns(), [&](int pair, Stored a, Stored b) {
        if constexpr (kMayDrop) {
          add_if_usable(in.metric, sums[pair], dropped[pair], a, b);
        } else {
          in.metric.add(sums[pair], a, b);
        }
      });
}

// With `only_refine`, it writes only the elements flagged kNeedsRefinement, and a thread block that
// has none returns at once.
template <class Metric, class Stored, class Block, bool kMayDrop>
__global__ void __launch_bounds__(kBlockThreads, 2)
    distance_kernel(const Arguments<Metric> in, bool only_refine) {
  using Real = decltype(Stored{} - Stored{});
  const Launch& launch = in.launch;
  if (is_above_diagonal(launch.shape)) return;
  const auto is_wanted = [&](unsigned offset) {
    return std::is_same_v<Real, double> || !only_refine ||
           launch.values[offset] == kNeedsRefinement;
  };
  if constexpr (std::is_same_v<Real, float>) {
    int wanted = 0;
    Block::for_each_kept(launch.shape, [&](int /*pair*/, unsigned offset, auto /*i*/, auto /*j*/) {
      wanted |= is_wanted(offset) ? 1 : 0;
    });
    if (__syncthreads_or(wanted) == 0) return;
  }

  Real sums[Block::kPairs][Metric::kSums] = {};
  int dropped[Block::kPairs] = {};
  load_partials<Block>(launch, sums);
  add_columns<Stored, Block, kMayDrop>(in, sums, dropped);
  Block::for_each_kept(launch.shape, [&](int pair, unsigned offset, auto i, auto j) {
    if (is_wanted(offset)) {
      epilogue<Stored>(in, sums[pair], static_cast<Real>(dropped[pair]), offset, i, j);
    }
  });
}

// The kernel on the high parts of FloatPairs. It drops no column. An element that needs refinement
// is flagged and keeps its old partials, so that distance_kernel can redo this launch's columns.
template <class Metric>
__global__ void __launch_bounds__(kBlockThreads, 2)
    rounded_kernel(const Arguments<Metric> in, float min_reliable_sum) {
  const Launch& launch = in.launch;
  if (is_above_diagonal(launch.shape)) return;
  float sums[Large::kPairs][Metric::kSums] = {};
  load_partials<Large>(launch, sums);
  mainloop<Large, FloatPair, float, true>(
      launch, in.columns(), [&](int pair, float a, float b) { in.metric.add(sums[pair], a, b); });
  Large::for_each_kept(launch.shape, [&](int pair, unsigned offset, auto i, auto j) {
    const bool needs_refinement = std::fabs(sums[pair][0]) < min_reliable_sum;
    if (needs_refinement || !launch.last)
      launch.values[offset] = needs_refinement ? kNeedsRefinement : 0;
    if (!needs_refinement) epilogue<FloatPair>(in, sums[pair], 0.0F, offset, i, j);
  });
}

template <class Stored, class Block, bool kMayDrop, class Metric>
void launch_blocks(const Arguments<Metric>& in, bool only_refine = false) {
  distance_kernel<Metric, Stored, Block, kMayDrop>
      <<<Block::grid(in.launch.shape), kBlockThreads, 0, in.launch.stream>>>(in, only_refine);
}

template <class Metric>
void launch_doubles(const Arguments<Metric>& in, int multiprocessors) {
  if constexpr (Metric::kDropsColumns) {
    if (Metric::kDropsFinite || !in.launch.finite) return launch_blocks<double, Small, true>(in);
  }
  if constexpr (kIsCheap<Metric>) {
    if (Medium::fills(in.launch.shape, 3, multiprocessors)) {
      return launch_blocks<double, Medium, false>(in);
    }
  }
  if constexpr (!Metric::kDropsFinite) launch_blocks<double, Small, false>(in);
}

template <class Metric>
void launch_floats(const Arguments<Metric>& in, double max_abs, int multiprocessors) {
  const Launch& launch = in.launch;
  if constexpr (Metric::kSingle == SinglePrecision::rounded) {
    if ((launch.finite || !Metric::kDropsColumns) &&
        Large::fills(launch.shape, 1, multiprocessors)) {
      const auto min_reliable_sum = static_cast<float>(Metric::min_reliable_sum(
          kMinReliableDiff * max_abs, static_cast<double>(launch.inner_end)));
      rounded_kernel<<<Large::grid(launch.shape), kBlockThreads, 0, launch.stream>>>(
          in, min_reliable_sum);
      if (min_reliable_sum > 0) launch_blocks<FloatPair, Small, true>(in, true);
      return;
    }
  }
  launch_blocks<FloatPair, Small, true>(in);
}

}  // namespace

void launch_distances(const DistanceJob& job, const Launch& launch, int multiprocessors) {
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    using Metric = decltype(metric);
    const Arguments<Metric> in{metric, launch,
                               static_cast<double>(job.problem.inner_dim() - Metric::kRowNorms),
                               job.missing};
    if constexpr (Metric::kSingle != SinglePrecision::never) {
      if (launch.left.dtype == DType::float_pair) {
        return launch_floats(in, job.max_abs, multiprocessors);
      }
    }
    launch_doubles(in, multiprocessors);
  });
  check(cudaGetLastError(), "start the distance kernel");
}

}  // namespace gpustats::cuda
