#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/portability.h"

// What a measure of association is, once for the CPU and the GPU. The host rewrites each variable
// into a record of doubles, and a measure turns two records into a number. docs/association.md
// describes each.

namespace gpustats {

// `inner_product` is the product of two records and no more, so it has no struct.
enum class PairStatistic : std::int32_t {
  inner_product,
  pearson,
  partial,
  spearman,
  kendall,
  mutual_information,
  granger
};

// What all the pairs of a job share.
struct StatParams {
  // For partial correlations: `terms` orthonormal columns, of which the first is constant. They
  // span the intercept and the `covariate_count` columns of `covariates`.
  const double* basis;
  const double* covariates;
  double missing;  // R's NA
  std::int32_t observations;
  std::int32_t terms = 0;  // or the order of the splines, or the lag
  std::int32_t covariate_count = 0;
  std::int32_t bins = 0;
  std::int32_t covariance = 0;   // whether that is wanted instead of the correlation
  std::int32_t fewest_rows = 2;  // a pair with fewer has no correlation
};

inline StatParams plain_params(double missing, std::int32_t observations) {
  return {nullptr, nullptr, missing, observations};
}

// Stands for the correlation of a pair in whose rows one variable is constant.
constexpr double kNoDeviationFound = kInfinity;

// A GPU interleaves the records and the scratch of neighbouring threads.
template <class T>
struct Strided {
  T* first;
  std::int32_t step;

  template <class Index>
  GPUSTATS_INLINE T& operator[](Index i) const {
    return first[std::int64_t{i} * step];
  }
  template <class Index>
  GPUSTATS_INLINE Strided operator+(Index i) const {
    return {first + std::int64_t{i} * step, step};
  }
};

using PreparedColumn = Strided<const double>;

// A measure derives from this, and makes passes over the two records. It gives:
//   State          all that it keeps between steps, outside the scratch
//   kNeedsProduct  whether start() gets the inner product of the records' first observations
//   scratch_size(design), step_cost(design)   the second in rough memory accesses
//   start(product), after(pass)   each returns the pass to make next, or kDone
//   steps(pass), take(pass, from, to), value()
template <class Value>
struct ColumnPair {
  using Scratch = Value;

  const StatParams& params;
  PreparedColumn x;
  PreparedColumn y;
  Strided<Scratch> scratch;
};

template <class Stat>
GPUSTATS_INLINE Stat statistic_of(const StatParams& params, PreparedColumn x, PreparedColumn y,
                                  Strided<typename Stat::Scratch> scratch) {
  const ColumnPair<typename Stat::Scratch> pair{params, x, y, scratch};
  return {{pair}, {}};
}

constexpr int kDone = -1;

struct Position {
  std::int32_t pass;
  std::int32_t step;
};

// A pass is taken in legs, between which work can pause. A leg adds up its own terms first, so that
// rounding errors stay small in long columns.
template <class Stat>
GPUSTATS_INLINE int slice_steps(const StatParams& params) {
  constexpr std::int64_t kMaxSteps = 1024;
  constexpr std::int64_t kMaxCost = 32 * kKiB;
  const std::int64_t steps = ceil_div(kMaxCost, Stat::step_cost(params));
  return static_cast<int>(steps < kMaxSteps ? steps : kMaxSteps);
}

// Returns the number of steps taken.
template <class Stat>
GPUSTATS_INLINE int run_slice(Stat& statistic, Position& at, int max_steps) {
  const int left = statistic.steps(at.pass) - at.step;
  const int taken = left < max_steps ? left : max_steps;
  statistic.take(at.pass, at.step, at.step + taken);
  at = taken == left ? Position{statistic.after(at.pass), 0} : Position{at.pass, at.step + taken};
  return taken;
}

// Two integers in the bits of one of a record's doubles.
struct IntPair {
  std::int32_t first;
  std::int32_t second;
};

// Rounding seldom moves a correlation by more than this.
constexpr double kRoundingSlack = 1e-14;

GPUSTATS_INLINE bool is_near_one(double r) {
  return r > 1 - kRoundingSlack || r < kRoundingSlack - 1;
}

// Whether a correlation is a number, and at least `threshold` in absolute value.
GPUSTATS_INLINE bool reaches(double correlation, double threshold) {
  return std::fabs(correlation) >= threshold && std::fabs(correlation) < kInfinity;
}

// So that no correlation is beyond 1 in size, and that of a copy is 1.
GPUSTATS_INLINE double clamp_correlation(double r) { return !is_near_one(r) ? r : r > 0 ? 1 : -1; }

}  // namespace gpustats
