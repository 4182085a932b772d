#pragma once

#include <cmath>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/association.h"
#include "core/lanes.h"
#include "core/portability.h"
#include "core/triangle.h"

// Correlations over the rows in which both variables are present. They start from the sums over all
// rows and take out the gaps. Where that cancels too many digits, they start again from the data.

namespace gpustats {

// The record of a variable with gaps. `Values` is a Record, or a pointer while it is written.
template <class Values>
struct Gapped {
  const Design& design;
  Values values;

  // Centred, and of length 1. A gap is -0, and nothing else is.
  [[nodiscard]] GPUSTATS_INLINE Values unit() const { return values; }
  [[nodiscard]] GPUSTATS_INLINE Values raw() const { return values + design.observations; }
  // The length that unit() was divided by. Unless it is finite, unit() is of no use.
  [[nodiscard]] GPUSTATS_INLINE auto& length() const { return raw()[design.observations]; }
  [[nodiscard]] GPUSTATS_INLINE auto& gap_count() const { return header()[1]; }
  // The inner products of unit() with the basis.
  [[nodiscard]] GPUSTATS_INLINE Values loadings() const { return header() + 2; }
  [[nodiscard]] GPUSTATS_INLINE Values gap_rows() const { return loadings() + design.terms; }

  [[nodiscard]] GPUSTATS_INLINE Values header() const { return raw() + design.observations; }
  static std::int64_t size(const Design& design, std::int64_t gaps) {
    return 2 * std::int64_t{design.observations} + 2 + design.terms + gaps;
  }
};

GPUSTATS_INLINE bool is_gap(double unit) { return same_bits<std::uint64_t>(unit) == 1ULL << 63; }

// The values that one variable has in a pair's rows.
struct Extent {
  double lowest = kInfinity;
  double highest = -kInfinity;

  GPUSTATS_INLINE void include(double value) {
    lowest = value < lowest ? value : lowest;
    highest = value > highest ? value : highest;
  }
  [[nodiscard]] GPUSTATS_INLINE double size() const {
    return -lowest > highest ? -lowest : highest;
  }
  [[nodiscard]] GPUSTATS_INLINE bool finite() const { return size() < kInfinity; }
  [[nodiscard]] GPUSTATS_INLINE bool constant() const { return lowest == highest && finite(); }
  [[nodiscard]] GPUSTATS_INLINE double scale() const { return unit_scale(size()); }
  // A large mean costs this no digits, and its square can neither overflow nor underflow.
  [[nodiscard]] GPUSTATS_INLINE double shifted(double value) const {
    return value * scale() - lowest * scale();
  }
};

struct Overlap {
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

struct PairWithGaps : PairOfRecords<double> {
  static constexpr bool kNeedsProduct = true;

  [[nodiscard]] GPUSTATS_INLINE Gapped<Record> left() const { return {design, x}; }
  [[nodiscard]] GPUSTATS_INLINE Gapped<Record> right() const { return {design, y}; }
  [[nodiscard]] GPUSTATS_INLINE bool has_units() const {
    return left().length() < kInfinity && right().length() < kInfinity;
  }
  [[nodiscard]] GPUSTATS_INLINE int left_gaps() const {
    return static_cast<int>(left().gap_count());
  }
  [[nodiscard]] GPUSTATS_INLINE int right_gaps() const {
    return static_cast<int>(right().gap_count());
  }

  template <class Visit>
  GPUSTATS_INLINE void for_each_complete(int from, int to, Visit visit) const {
    const Record a = left().raw();
    const Record b = right().raw();
    for (int row = from; row < to; ++row) {
      if (is_number(a[row]) && is_number(b[row])) visit(row, a[row], b[row]);
    }
  }
};

struct PairwisePearson : PairWithGaps {
  enum Pass { kLeftGaps, kRightGaps, kExtents, kMeans, kMoments };

  struct Moments {
    double sum = 0;
    double squares = 0;
  };
  struct State {
    Overlap overlap;
    Moments x;
    Moments y;
    double products;
    double value;
  } state;

  GPUSTATS_INLINE static std::int64_t scratch_cells(const Design& /*design*/) { return 0; }
  GPUSTATS_INLINE static std::int64_t step_cost(const Design& /*design*/) { return 2; }

  GPUSTATS_INLINE int start(double product) {
    if (!has_units()) return start_again();
    state = {{{}, {}, design.observations - left_gaps()}, {0, 1}, {0, 1}, product, 0};
    return kLeftGaps;
  }

  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kLeftGaps) return left_gaps();
    return pass == kRightGaps ? right_gaps() : design.observations;
  }

  GPUSTATS_INLINE void take(int pass, int from, int to) {
    if (pass == kLeftGaps) {
      take_out(left().gap_rows(), from, to, y, state.y);
    } else if (pass == kRightGaps) {
      state.overlap.rows -= take_out(right().gap_rows(), from, to, x, state.x);
    } else if (pass == kExtents) {
      for_each_complete(from, to, [&](int, double a, double b) { state.overlap.include(a, b); });
    } else {
      add_moments(pass == kMoments, from, to);
    }
  }

  GPUSTATS_INLINE int after(int pass) {
    const Overlap& overlap = state.overlap;
    if (pass == kLeftGaps || pass == kMeans) return pass + 1;
    if (overlap.rows < design.fewest_rows) return end_with(design.missing);
    if (pass == kRightGaps) return end_if_accurate();
    if (pass == kMoments) return end_with_moments(1 / overlap.x.scale(), 1 / overlap.y.scale());
    if (overlap.constant() && design.covariance == 0) return end_with(kNoDeviationFound);
    return overlap.finite() ? kMeans : end_with(kNotANumber<double>);
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const { return state.value; }

 private:
  // Returns how many of these rows were not gaps already.
  GPUSTATS_INLINE static int take_out(Record rows, int from, int to, Record unit, Moments& all) {
    Moments out;
    int count = 0;
    for (int i = from; i < to; ++i) {
      const double value = unit[static_cast<int>(rows[i])];
      out.sum += value;
      out.squares += value * value;
      count += is_gap(value) ? 0 : 1;
    }
    all = {all.sum - out.sum, all.squares - out.squares};
    return count;
  }

  GPUSTATS_INLINE void add_moments(bool centred, int from, int to) {
    const double x_mean = centred ? state.x.sum / state.overlap.rows : 0;
    const double y_mean = centred ? state.y.sum / state.overlap.rows : 0;
    Moments of_x;
    Moments of_y;
    double products = 0;
    for_each_complete(from, to, [&](int, double a, double b) {
      a = state.overlap.x.shifted(a) - x_mean;
      b = state.overlap.y.shifted(b) - y_mean;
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
    constexpr double kLeastShare = 0.125;
    const double per_row = 1.0 / state.overlap.rows;
    state.x.squares -= state.x.sum * state.x.sum * per_row;
    state.y.squares -= state.y.sum * state.y.sum * per_row;
    state.products -= state.x.sum * state.y.sum * per_row;
    if (state.x.squares < kLeastShare || state.y.squares < kLeastShare) return start_again();
    return end_with_moments(left().length(), right().length());
  }

  GPUSTATS_INLINE int end_with_moments(double x_unit, double y_unit) {
    if (design.covariance != 0) {
      return end_with(state.products / (state.overlap.rows - 1) * x_unit * y_unit);
    }
    return end_with(within_one(state.products / std::sqrt(state.x.squares * state.y.squares)));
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

// The regression of y on the covariates and then x, in a Triangle with those columns. The quick way
// has the basis for the covariates. The other has them as given, since a value far out in a row
// that the pair lacks would leave little of them in the basis.
struct PartialCorrelation : PairWithGaps {
  enum Pass { kLeftGaps, kRightGaps, kFactor, kExtents, kRows, kAliases };

  struct State {
    Overlap overlap;
    std::int32_t regressors;  // the columns before x
    std::int32_t rank;        // of those, in the pair's rows
    bool accurate;
    double value;
    double unexplained;  // 1 - value^2, with all its digits
  } state;

  // An Extent for each covariate, and then the triangle.
  GPUSTATS_INLINE static std::int64_t scratch_cells(const Design& design) {
    return 2 * std::int64_t{design.covariate_count} +
           Triangle::cells_for(design.covariate_count + 3);
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const Design& design) {
    return 4 * scratch_cells(design);
  }

  GPUSTATS_INLINE int start(double product) {
    if (!has_units()) return start_again();
    const int terms = design.terms;
    state = {{{}, {}, design.observations}, terms, terms, true, product, 1 - product * product};
    if (left_gaps() == 0 && right_gaps() == 0 && std::fabs(product) < 0.99) return kDone;
    const Triangle r = triangle();
    r.make_identity();
    for (int term = 0; term < terms; ++term) {
      r.at(term, terms) = left().loadings()[term];
      r.at(term, terms + 1) = right().loadings()[term];
    }
    r.at(terms, terms + 1) = product;
    return kLeftGaps;
  }

  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kLeftGaps) return left_gaps();
    if (pass == kRightGaps) return right_gaps();
    if (pass == kFactor) return state.regressors + 2;
    return pass == kAliases ? state.regressors : design.observations;
  }

  GPUSTATS_INLINE void take(int pass, int from, int to) {
    const Triangle r = triangle();
    if (pass == kLeftGaps || pass == kRightGaps) {
      const Record rows = pass == kLeftGaps ? left().gap_rows() : right().gap_rows();
      for (int i = from; i < to; ++i) {
        const int row = static_cast<int>(rows[i]);
        if (pass == kLeftGaps || !is_gap(x[row])) take_out(row);
      }
    } else if (pass == kFactor) {
      for (int i = from; i < to; ++i) state.accurate = state.accurate && r.factor(i);
    } else if (pass == kExtents) {
      for_each_complete(from, to, [&](int row, double a, double b) { extend(row, a, b); });
    } else if (pass == kRows) {
      for_each_complete(from, to, [&](int row, double a, double b) { absorb(row, a, b); });
    } else {
      for (int i = from; i < to; ++i) {
        state.rank += r.keep_or_drop(i, kAliasTolerance * centred_length(i)) ? 1 : 0;
      }
    }
  }

  GPUSTATS_INLINE int after(int pass) {
    if (pass == kFactor) return state.accurate ? end() : start_again();
    if (pass == kAliases) return is_explained(0) || is_explained(1) ? kDone : end();
    const Overlap& overlap = state.overlap;
    if (pass == kExtents && (overlap.rows < 2 || overlap.constant() || !overlap.finite())) {
      return kDone;
    }
    return pass + 1;
  }

  // NA wherever there is none.
  [[nodiscard]] GPUSTATS_INLINE double value() const { return state.value; }

 private:
  [[nodiscard]] GPUSTATS_INLINE Triangle triangle() const {
    return {scratch + 2 * design.covariate_count, state.regressors + 2};
  }
  [[nodiscard]] GPUSTATS_INLINE double entry(const double* columns, int row, int column) const {
    return columns[std::int64_t{column} * design.observations + row];
  }
  [[nodiscard]] GPUSTATS_INLINE Extent extent(int covariate) const {
    return {scratch[2 * covariate], scratch[2 * covariate + 1]};
  }
  GPUSTATS_INLINE void set_extent(int covariate, Extent values) const {
    scratch[2 * covariate] = values.lowest;
    scratch[2 * covariate + 1] = values.highest;
  }

  GPUSTATS_INLINE void take_out(int row) {
    const Triangle r = triangle();
    for (int term = 0; term < design.terms; ++term) r.work(term) = entry(design.basis, row, term);
    r.work(design.terms) = x[row];
    r.work(design.terms + 1) = y[row];
    r.subtract_work();
    --state.overlap.rows;
  }

  GPUSTATS_INLINE void extend(int row, double a, double b) {
    state.overlap.include(a, b);
    for (int i = 0; i < design.covariate_count; ++i) {
      Extent values = extent(i);
      values.include(entry(design.covariates, row, i));
      set_extent(i, values);
    }
  }

  GPUSTATS_INLINE void absorb(int row, double a, double b) const {
    const Triangle r = triangle();
    r.work(0) = 1;
    for (int i = 0; i < design.covariate_count; ++i) {
      r.work(1 + i) = extent(i).shifted(entry(design.covariates, row, i));
    }
    r.work(state.regressors) = state.overlap.x.shifted(a);
    r.work(state.regressors + 1) = state.overlap.y.shifted(b);
    r.absorb_work();
  }

  [[nodiscard]] GPUSTATS_INLINE double centred_length(int column) const {
    return std::sqrt(triangle().squares(1, column + 1, column));
  }
  // Whether the covariates leave next to nothing of x (0) or y (1).
  [[nodiscard]] GPUSTATS_INLINE bool is_explained(int variable) const {
    const int column = state.regressors + variable;
    return std::sqrt(triangle().squares(state.regressors, column + 1, column)) <=
           kAliasTolerance * centred_length(column);
  }

  GPUSTATS_INLINE int start_again() {
    state = {{}, design.covariate_count + 1, 0, false, design.missing, 0};
    for (int i = 0; i < design.covariate_count; ++i) set_extent(i, {});
    triangle().clear();
    return kExtents;
  }

  GPUSTATS_INLINE int end() {
    const double along = triangle().at(state.regressors, state.regressors + 1);
    const double across = triangle().at(state.regressors + 1, state.regressors + 1);
    const double total = along * along + across * across;
    const int rows = state.overlap.rows;
    const bool enough = rows >= design.fewest_rows && rows - state.rank > 1;
    state.value = enough ? within_one(along / std::sqrt(total)) : design.missing;
    state.unexplained = across * across / total;
    return kDone;
  }
};

}  // namespace gpustats
