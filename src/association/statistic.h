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
enum class Measure : std::int32_t {
  inner_product,
  pearson,
  partial,
  spearman,
  kendall,
  information,
  granger
};

// What all the pairs of a job share.
struct Design {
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

inline Design plain_design(double missing, std::int32_t observations) {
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

using Record = Strided<const double>;

// A measure derives from this, and makes passes over the two records. It gives:
//   State          all that it keeps between steps, outside the scratch
//   kNeedsProduct  whether start() gets the inner product of the records' first observations
//   scratch_cells(design), step_cost(design)   the second in rough memory accesses
//   start(product), after(pass)   each returns the pass to make next, or kDone
//   steps(pass), take(pass, from, to), value()
template <class ScratchCell>
struct PairOfRecords {
  using Cell = ScratchCell;

  const Design& design;
  Record x;
  Record y;
  Strided<Cell> scratch;
};

template <class M>
GPUSTATS_INLINE M measure_of(const Design& design, Record x, Record y,
                             Strided<typename M::Cell> scratch) {
  const PairOfRecords<typename M::Cell> pair{design, x, y, scratch};
  return {{pair}, {}};
}

constexpr int kDone = -1;

struct Position {
  std::int32_t pass;
  std::int32_t step;
};

// A pass is taken in legs, between which work can pause. A leg adds up its own terms first, so that
// rounding errors stay small in long columns.
template <class M>
GPUSTATS_INLINE int leg_steps(const Design& design) {
  constexpr std::int64_t kMostSteps = 1024;
  constexpr std::int64_t kMostCost = 32 * kKiB;
  const std::int64_t steps = ceil_div(kMostCost, M::step_cost(design));
  return static_cast<int>(steps < kMostSteps ? steps : kMostSteps);
}

// Returns the number of steps taken.
template <class M>
GPUSTATS_INLINE int take_leg(M& measure, Position& at, int most_steps) {
  const int left = measure.steps(at.pass) - at.step;
  const int taken = left < most_steps ? left : most_steps;
  measure.take(at.pass, at.step, at.step + taken);
  at = taken == left ? Position{measure.after(at.pass), 0} : Position{at.pass, at.step + taken};
  return taken;
}

// Two integers in the bits of one of a record's doubles.
struct Two {
  std::int32_t first;
  std::int32_t second;
};

// Rounding seldom moves a correlation by more than this.
constexpr double kRoundingSlack = 1e-14;

GPUSTATS_INLINE bool is_near_one(double r) {
  return r > 1 - kRoundingSlack || r < kRoundingSlack - 1;
}

// So that no correlation is beyond 1 in size, and that of a copy is 1.
GPUSTATS_INLINE double within_one(double r) { return !is_near_one(r) ? r : r > 0 ? 1 : -1; }

}  // namespace gpustats
