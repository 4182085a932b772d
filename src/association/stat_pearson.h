#pragma once

#include <cmath>
#include <cstdint>

#include "association/statistic.h"
#include "base/numeric.h"
#include "base/portability.h"
#include "base/simd.h"

// Pearson's correlation over a pair's complete rows, in which both variables are present, and what
// it shares with partial correlation. Both start from the sums over all rows, and subtract the rows
// that have a missing value. Where that cancels too many digits, they start again from the raw
// data.

namespace gpustats {

// The prepared column of a variable that may have missing values. `Values` is a PreparedColumn, or
// a pointer while it is written.
template <class Values>
struct IncompleteColumn {
  const StatParams& params;
  Values values;

  // The values, centred and of norm 1. A missing value is -0, and nothing else is.
  [[nodiscard]] GPUSTATS_INLINE Values unit() const { return values; }
  [[nodiscard]] GPUSTATS_INLINE Values raw() const { return values + params.observations; }
  // The norm that unit() was divided by. Unless it is finite, unit() is of no use.
  [[nodiscard]] GPUSTATS_INLINE auto& norm() const { return raw()[params.observations]; }
  [[nodiscard]] GPUSTATS_INLINE auto& missing_count() const { return header()[1]; }
  // The inner products of unit() with the basis.
  [[nodiscard]] GPUSTATS_INLINE Values loadings() const { return header() + 2; }
  [[nodiscard]] GPUSTATS_INLINE Values missing_rows() const { return loadings() + params.terms; }

  [[nodiscard]] GPUSTATS_INLINE Values header() const { return raw() + params.observations; }
  static std::int64_t size(const StatParams& params, std::int64_t missing_count) {
    return 2 * std::int64_t{params.observations} + 2 + params.terms + missing_count;
  }
};

GPUSTATS_INLINE bool marks_missing(double unit) {
  return bit_cast<std::uint64_t>(unit) == 1ULL << 63;
}

// The range of one variable in a pair's complete rows.
struct Extent {
  double lowest = kInfinity;
  double highest = -kInfinity;

  GPUSTATS_INLINE void include(double value) {
    lowest = value < lowest ? value : lowest;
    highest = value > highest ? value : highest;
  }
  [[nodiscard]] GPUSTATS_INLINE double max_abs() const {
    return -lowest > highest ? -lowest : highest;
  }
  [[nodiscard]] GPUSTATS_INLINE bool finite() const { return max_abs() < kInfinity; }
  [[nodiscard]] GPUSTATS_INLINE bool constant() const { return lowest == highest && finite(); }
  [[nodiscard]] GPUSTATS_INLINE double scale() const { return unit_scale(max_abs()); }
  // The value less the minimum, scaled by a power of two. So a large mean costs no digits, and
  // squares can neither overflow nor underflow.
  [[nodiscard]] GPUSTATS_INLINE double shifted(double value) const {
    return value * scale() - lowest * scale();
  }
};

// The number of a pair's complete rows, and both variables' ranges in them.
struct CompleteRows {
  Extent x;
  Extent y;
  std::int32_t rows = 0;

  GPUSTATS_INLINE void include(double a, double b) {
    x.include(a);
    y.include(b);
    ++rows;
  }
  [[nodiscard]] GPUSTATS_INLINE bool finite() const { return x.finite() && y.finite(); }
  [[nodiscard]] GPUSTATS_INLINE bool constant() const { return x.constant() || y.constant(); }
};

// The base of the statistics of two IncompleteColumns.
struct IncompletePair : ColumnPair<double> {
  static constexpr bool kNeedsProduct = true;

  [[nodiscard]] GPUSTATS_INLINE IncompleteColumn<PreparedColumn> left() const {
    return {params, x};
  }
  [[nodiscard]] GPUSTATS_INLINE IncompleteColumn<PreparedColumn> right() const {
    return {params, y};
  }
  [[nodiscard]] GPUSTATS_INLINE bool is_standardised() const {
    return left().norm() < kInfinity && right().norm() < kInfinity;
  }
  [[nodiscard]] GPUSTATS_INLINE int left_missing() const {
    return static_cast<int>(left().missing_count());
  }
  [[nodiscard]] GPUSTATS_INLINE int right_missing() const {
    return static_cast<int>(right().missing_count());
  }

  template <class Visit>
  GPUSTATS_INLINE void for_each_complete(int from, int to, Visit visit) const {
    const PreparedColumn a = left().raw();
    const PreparedColumn b = right().raw();
    for (int row = from; row < to; ++row) {
      if (is_number(a[row]) && is_number(b[row])) visit(row, a[row], b[row]);
    }
  }
};

// The first two passes subtract the rows in which x, and then y, is missing. The other three are
// the fallback, which works from the raw values.
struct PairwisePearson : IncompletePair {
  enum Pass { kLeftMissing, kRightMissing, kExtents, kMeans, kMoments };

  struct Moments {
    double sum = 0;
    double squares = 0;
  };
  struct State {
    CompleteRows complete;
    Moments x;
    Moments y;
    double products;
    double value;
  } state;

  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& /*params*/) { return 0; }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& /*params*/) { return 2; }

  GPUSTATS_INLINE int start(double product) {
    if (!is_standardised()) return start_again();
    state = {{{}, {}, params.observations - left_missing()}, {0, 1}, {0, 1}, product, 0};
    return kLeftMissing;
  }

  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kLeftMissing) return left_missing();
    return pass == kRightMissing ? right_missing() : params.observations;
  }

  GPUSTATS_INLINE void run_steps(int pass, int from, int to) {
    if (pass == kLeftMissing) {
      subtract_rows(left().missing_rows(), from, to, y, state.y);
    } else if (pass == kRightMissing) {
      state.complete.rows -= subtract_rows(right().missing_rows(), from, to, x, state.x);
    } else if (pass == kExtents) {
      for_each_complete(from, to, [&](int, double a, double b) { state.complete.include(a, b); });
    } else {
      add_moments(pass == kMoments, from, to);
    }
  }

  GPUSTATS_INLINE int next_pass(int pass) {
    const CompleteRows& complete = state.complete;
    if (pass == kLeftMissing || pass == kMeans) return pass + 1;
    if (complete.rows < params.min_rows) return end_with(params.missing);
    if (pass == kRightMissing) return end_if_accurate();
    if (pass == kMoments) return end_with_moments(1 / complete.x.scale(), 1 / complete.y.scale());
    if (complete.constant() && params.covariance == 0) return end_with(kNoDeviationFound);
    return complete.finite() ? kMeans : end_with(kNotANumber<double>);
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const { return state.value; }

 private:
  // Subtracts the values of `unit` in these rows from its moments. Returns how many of them were
  // not missing.
  GPUSTATS_INLINE static int subtract_rows(PreparedColumn rows, int from, int to,
                                           PreparedColumn unit, Moments& all) {
    Moments out;
    int count = 0;
    for (int i = from; i < to; ++i) {
      const double value = unit[static_cast<int>(rows[i])];
      out.sum += value;
      out.squares += value * value;
      count += marks_missing(value) ? 0 : 1;
    }
    all = {all.sum - out.sum, all.squares - out.squares};
    return count;
  }

  GPUSTATS_INLINE void add_moments(bool centred, int from, int to) {
    const double x_mean = centred ? state.x.sum / state.complete.rows : 0;
    const double y_mean = centred ? state.y.sum / state.complete.rows : 0;
    Moments of_x;
    Moments of_y;
    double products = 0;
    for_each_complete(from, to, [&](int, double a, double b) {
      a = state.complete.x.shifted(a) - x_mean;
      b = state.complete.y.shifted(b) - y_mean;
      of_x = {of_x.sum + a, of_x.squares + a * a};
      of_y = {of_y.sum + b, of_y.squares + b * b};
      products += a * b;
    });
    if (centred) {
      state.x.squares += of_x.squares;
      state.y.squares += of_y.squares;
      state.products += products;
    } else {
      state.x.sum += of_x.sum;
      state.y.sum += of_y.sum;
    }
  }

  GPUSTATS_INLINE int end_if_accurate() {
    // The errors of the sums grow by the inverse of the share of the variance that is left.
    constexpr double kMinShare = 0.125;
    const double per_row = 1.0 / state.complete.rows;
    state.x.squares -= state.x.sum * state.x.sum * per_row;
    state.y.squares -= state.y.sum * state.y.sum * per_row;
    state.products -= state.x.sum * state.y.sum * per_row;
    if (state.x.squares < kMinShare || state.y.squares < kMinShare) return start_again();
    return end_with_moments(left().norm(), right().norm());
  }

  GPUSTATS_INLINE int end_with_moments(double x_scale, double y_scale) {
    if (params.covariance != 0) {
      return end_with(state.products / (state.complete.rows - 1) * x_scale * y_scale);
    }
    return end_with(
        clamp_correlation(state.products / std::sqrt(state.x.squares * state.y.squares)));
  }

  GPUSTATS_INLINE int start_again() {
    state = {};
    return kExtents;
  }
  GPUSTATS_INLINE int end_with(double result) {
    state.value = result;
    return kDone;
  }
};

}  // namespace gpustats
