#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/portability.h"

// The interface of a pair statistic, which is written once for the CPU and the GPU. The host turns
// each variable into a prepared column of doubles, and a statistic turns two prepared columns into
// a number. docs/dev/association.md describes each statistic.

namespace gpustats {

// Each has a struct in a stat_*.h file, except `inner_product`, which is a plain matrix product.
enum class PairStatistic : std::int32_t {
  inner_product,
  pearson,
  partial,
  spearman,
  bicor,
  kendall,
  mutual_information,
  granger
};

// The parameters of a statistic, which all the pairs of a job share.
struct StatParams {
  // For partial correlations: `terms` orthonormal columns, of which the first is constant. They
  // span the intercept and the `covariate_count` columns of `covariates`.
  const double* basis;
  const double* covariates;
  double missing;  // R's NA
  std::int32_t observations;
  std::int32_t terms = 0;  // columns of `basis`, or the spline order, or Granger's lag
  std::int32_t covariate_count = 0;
  std::int32_t bins = 0;
  std::int32_t covariance = 0;  // whether to give the covariance, not the correlation
  std::int32_t min_rows = 2;    // a pair with fewer complete rows has no correlation
  double max_outliers = 1;      // for the Biweight
};

inline StatParams plain_params(double missing, std::int32_t observations) {
  return {nullptr, nullptr, missing, observations};
}

// Stands for the correlation of a pair in whose complete rows one variable is constant. cor() gives
// NA there, and warns that the standard deviation is zero.
constexpr double kNoDeviationFound = kInfinity;

// A pointer with a stride. A GPU interleaves the prepared columns and the scratch of neighbouring
// threads, so that their accesses coalesce.
template <class T>
struct Strided {
  T* first;
  std::int32_t stride;

  template <class Index>
  GPUSTATS_INLINE T& operator[](Index i) const {
    return first[std::int64_t{i} * stride];
  }
  template <class Index>
  GPUSTATS_INLINE Strided operator+(Index i) const {
    return {first + std::int64_t{i} * stride, stride};
  }
};

using PreparedColumn = Strided<const double>;

// The base of every statistic. A statistic makes passes over the two prepared columns, each of some
// number of steps, and can be paused between any two steps. It defines:
//   State, state               all that it keeps between steps, apart from the scratch
//   kNeedsProduct              whether start() gets the pair's element of
//                              AssociationJob::observations()
//   scratch_size(params)       the number of Scratch values that one pair needs
//   step_cost(params)          roughly, the memory accesses of one step
//   start(product)             returns the first pass, or kDone
//   steps(pass)                the number of steps in a pass
//   run_steps(pass, from, to)  runs the steps in [from, to)
//   next_pass(pass)            ends a pass, and returns the next or kDone
//   value()                    the result, once the passes are done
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

// The next step that a statistic is to run.
struct Position {
  std::int32_t pass;
  std::int32_t step;
};

// The most steps in a slice. A pass runs in slices, between which work can pause. A slice adds up
// its own terms first, so that rounding errors stay small in long columns.
template <class Stat>
GPUSTATS_INLINE int slice_steps(const StatParams& params) {
  constexpr std::int64_t kMaxSteps = 1024;
  constexpr std::int64_t kMaxCost = 32 * kKiB;
  const std::int64_t steps = ceil_div(kMaxCost, Stat::step_cost(params));
  return static_cast<int>(steps < kMaxSteps ? steps : kMaxSteps);
}

// Runs one slice and advances `at`. Returns the number of steps run.
template <class Stat>
GPUSTATS_INLINE int run_slice(Stat& statistic, Position& at, int max_steps) {
  const int remaining = statistic.steps(at.pass) - at.step;
  const int count = remaining < max_steps ? remaining : max_steps;
  statistic.run_steps(at.pass, at.step, at.step + count);
  at = count == remaining ? Position{statistic.next_pass(at.pass), 0}
                          : Position{at.pass, at.step + count};
  return count;
}

// Two integers stored in the bits of one double of a prepared column.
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

// Rounds a correlation that is near or beyond 1 or -1 to that, so that |r| <= 1 and a variable's
// correlation with its copy is exactly 1.
GPUSTATS_INLINE double clamp_correlation(double r) { return !is_near_one(r) ? r : r > 0 ? 1 : -1; }

}  // namespace gpustats
