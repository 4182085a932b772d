#pragma once

#include <cmath>
#include <cstdint>

#include "association/small_qr.h"
#include "association/stat_pearson.h"
#include "association/statistic.h"
#include "base/portability.h"

namespace gpustats {

// The partial correlation of x and y over their complete rows. It comes from the regression of y on
// the covariates and then x, in a SmallQr with those columns.
//
// The first three passes find R by Cholesky, with the orthonormal basis in place of the covariates.
// The other three are the fallback, by Givens rotations. That takes the covariates as given, since
// an outlier in a row that the pair lacks would leave few of their digits in the basis.
struct PartialCorrelation : IncompletePair {
  enum Pass { kLeftMissing, kRightMissing, kFactor, kExtents, kRows, kAliases };

  struct State {
    CompleteRows complete;
    std::int32_t regressors;  // the columns before x
    std::int32_t rank;        // of those columns, in the complete rows
    bool accurate;
    double value;
    double unexplained;  // 1 - value^2, computed without cancellation
  } state;

  // An Extent for each covariate, and then the SmallQr.
  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& params) {
    return 2 * std::int64_t{params.covariate_count} + SmallQr::size_for(params.covariate_count + 3);
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& params) {
    return 4 * scratch_size(params);
  }

  GPUSTATS_INLINE int start(double product) {
    if (!is_standardised()) return start_again();
    const int terms = params.terms;
    state = {{{}, {}, params.observations}, terms, terms, true, product, 1 - product * product};
    if (left_missing() == 0 && right_missing() == 0 && std::fabs(product) < 0.99) return kDone;
    const SmallQr r = qr();
    r.make_identity();
    for (int term = 0; term < terms; ++term) {
      r.at(term, terms) = left().loadings()[term];
      r.at(term, terms + 1) = right().loadings()[term];
    }
    r.at(terms, terms + 1) = product;
    return kLeftMissing;
  }

  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kLeftMissing) return left_missing();
    if (pass == kRightMissing) return right_missing();
    if (pass == kFactor) return state.regressors + 2;
    return pass == kAliases ? state.regressors : params.observations;
  }

  GPUSTATS_INLINE void run_steps(int pass, int from, int to) {
    const SmallQr r = qr();
    if (pass == kLeftMissing || pass == kRightMissing) {
      const PreparedColumn rows =
          pass == kLeftMissing ? left().missing_rows() : right().missing_rows();
      for (int i = from; i < to; ++i) {
        const int row = static_cast<int>(rows[i]);
        if (pass == kLeftMissing || !marks_missing(x[row])) subtract_row(row);
      }
    } else if (pass == kFactor) {
      for (int i = from; i < to; ++i) state.accurate = state.accurate && r.factor(i);
    } else if (pass == kExtents) {
      for_each_complete(from, to, [&](int row, double a, double b) { extend(row, a, b); });
    } else if (pass == kRows) {
      for_each_complete(from, to, [&](int row, double a, double b) { absorb(row, a, b); });
    } else {
      for (int i = from; i < to; ++i) {
        state.rank += r.keep_or_drop(i, kAliasTolerance * centred_norm(i)) ? 1 : 0;
      }
    }
  }

  GPUSTATS_INLINE int next_pass(int pass) {
    if (pass == kFactor) return state.accurate ? end() : start_again();
    if (pass == kAliases) return is_explained(0) || is_explained(1) ? kDone : end();
    const CompleteRows& complete = state.complete;
    if (pass == kExtents && (complete.rows < 2 || complete.constant() || !complete.finite())) {
      return kDone;
    }
    return pass + 1;
  }

  // NA if the pair has no partial correlation, for whatever reason.
  [[nodiscard]] GPUSTATS_INLINE double value() const { return state.value; }

 private:
  [[nodiscard]] GPUSTATS_INLINE SmallQr qr() const {
    return {scratch + 2 * params.covariate_count, state.regressors + 2};
  }
  [[nodiscard]] GPUSTATS_INLINE double entry(const double* columns, int row, int column) const {
    return columns[std::int64_t{column} * params.observations + row];
  }
  [[nodiscard]] GPUSTATS_INLINE Extent extent(int covariate) const {
    return {scratch[2 * covariate], scratch[2 * covariate + 1]};
  }
  GPUSTATS_INLINE void set_extent(int covariate, Extent values) const {
    scratch[2 * covariate] = values.lowest;
    scratch[2 * covariate + 1] = values.highest;
  }

  GPUSTATS_INLINE void subtract_row(int row) {
    const SmallQr r = qr();
    for (int term = 0; term < params.terms; ++term) r.work(term) = entry(params.basis, row, term);
    r.work(params.terms) = x[row];
    r.work(params.terms + 1) = y[row];
    r.subtract_work();
    --state.complete.rows;
  }

  GPUSTATS_INLINE void extend(int row, double a, double b) {
    state.complete.include(a, b);
    for (int i = 0; i < params.covariate_count; ++i) {
      Extent values = extent(i);
      values.include(entry(params.covariates, row, i));
      set_extent(i, values);
    }
  }

  GPUSTATS_INLINE void absorb(int row, double a, double b) const {
    const SmallQr r = qr();
    r.work(0) = 1;
    for (int i = 0; i < params.covariate_count; ++i) {
      r.work(1 + i) = extent(i).shifted(entry(params.covariates, row, i));
    }
    r.work(state.regressors) = state.complete.x.shifted(a);
    r.work(state.regressors + 1) = state.complete.y.shifted(b);
    r.absorb_work();
  }

  [[nodiscard]] GPUSTATS_INLINE double centred_norm(int column) const {
    return std::sqrt(qr().squares(1, column + 1, column));
  }
  // Whether the residuals of x (0) or y (1) on the covariates are negligible.
  [[nodiscard]] GPUSTATS_INLINE bool is_explained(int variable) const {
    const int column = state.regressors + variable;
    return std::sqrt(qr().squares(state.regressors, column + 1, column)) <=
           kAliasTolerance * centred_norm(column);
  }

  GPUSTATS_INLINE int start_again() {
    state = {{}, params.covariate_count + 1, 0, false, params.missing, 0};
    for (int i = 0; i < params.covariate_count; ++i) set_extent(i, {});
    qr().clear();
    return kExtents;
  }

  GPUSTATS_INLINE int end() {
    const double along = qr().at(state.regressors, state.regressors + 1);
    const double across = qr().at(state.regressors + 1, state.regressors + 1);
    const double total = along * along + across * across;
    const int rows = state.complete.rows;
    const bool enough = rows >= params.min_rows && rows - state.rank > 1;
    state.value = enough ? clamp_correlation(along / std::sqrt(total)) : params.missing;
    state.unexplained = across * across / total;
    return kDone;
  }
};

}  // namespace gpustats
