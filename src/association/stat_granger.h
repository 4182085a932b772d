#pragma once

#include <cstdint>

#include "association/small_qr.h"
#include "association/statistic.h"
#include "base/numeric.h"
#include "base/portability.h"
#include "base/sums.h"

// The F statistic of Granger's causality test, and the layout of its prepared columns.

namespace gpustats {

// The prepared column of a series. `Values` is a PreparedColumn, or a pointer while it is written.
template <class Values>
struct Lagged {
  const StatParams& params;
  Values values;

  // Orthonormal columns for the centred lags, and then one for the series' residuals on those. A
  // column that depends on those before it is zero.
  [[nodiscard]] GPUSTATS_INLINE Values column(int index) const {
    return values + std::int64_t{index} * params.observations;
  }
  [[nodiscard]] GPUSTATS_INLINE Values residuals() const { return column(params.terms); }
  // lm()'s tolerance for each lag, in the units of its column. Infinite for a column of zeros.
  [[nodiscard]] GPUSTATS_INLINE Values tolerances() const { return column(params.terms + 1); }
  // The number of lags whose columns are not zero.
  [[nodiscard]] GPUSTATS_INLINE auto& rank() const { return tolerances()[params.terms]; }

  static std::int64_t size(const StatParams& params) {
    return (params.terms + 1) * (params.observations + std::int64_t{1});
  }
};

// The F statistic for adding the lags of x to the regression of y on its own lags. The columns of
// the SmallQr are the lags of y, the lags of x, and the residuals of y. kProducts and kFactor find
// R by Cholesky. If that is not accurate, kRows and kAliases find it again by Givens rotations.
struct Granger : ColumnPair<double> {
  static constexpr bool kNeedsProduct = false;
  enum Pass { kProducts, kFactor, kRows, kAliases };

  struct State {
    std::int32_t added;  // the lags of x that are kept
    bool accurate;
  } state;

  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& params) {
    return SmallQr::size_for(2 * params.terms + 1);
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& params) {
    return 4 * scratch_size(params);
  }

  GPUSTATS_INLINE int start(double /*product*/) {
    state = {static_cast<int>(cause().rank()), true};
    qr().make_identity();
    return kProducts;
  }

  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kFactor) return qr().order();
    return pass == kAliases ? params.terms : params.observations;
  }

  GPUSTATS_INLINE void run_steps(int pass, int from, int to) {
    const SmallQr r = qr();
    const int lag = params.terms;
    if (pass == kProducts) {
      for (int i = 0; i < lag; ++i) {
        for (int j = 0; j <= lag; ++j) {
          const double sum = dot(cause().column(i) + from, effect().column(j) + from, to - from);
          (j < lag ? r.at(j, lag + i) : r.at(lag + i, 2 * lag)) += sum;
        }
      }
    } else if (pass == kFactor) {
      for (int i = from; i < to; ++i)
        state.accurate = state.accurate && r.factor(i) && !is_aliased(i);
    } else if (pass == kRows) {
      for (int row = from; row < to; ++row) {
        for (int i = 0; i < lag; ++i) {
          r.work(i) = effect().column(i)[row];
          r.work(lag + i) = cause().column(i)[row];
        }
        r.work(2 * lag) = effect().residuals()[row];
        r.absorb_work();
      }
    } else {
      for (int i = from; i < to; ++i) {
        state.added += r.keep_or_drop(lag + i, cause().tolerances()[i]) ? 1 : 0;
      }
    }
  }

  GPUSTATS_INLINE int next_pass(int pass) {
    if (pass == kProducts || pass == kRows) return pass + 1;
    if (pass == kAliases || state.accurate) return kDone;
    state.added = 0;
    qr().clear();
    return kRows;
  }

  GPUSTATS_INLINE static int residual_df(const StatParams& params, PreparedColumn effect,
                                         int added) {
    return params.observations - 1 -
           static_cast<int>(Lagged<PreparedColumn>{params, effect}.rank()) - added;
  }

  // 0 if x adds no regressor, or if y has nothing left to explain.
  [[nodiscard]] GPUSTATS_INLINE double statistic() const {
    const int last = 2 * params.terms;
    const double explained = qr().squares(params.terms, last, last);
    if (state.added == 0 || explained == 0) return 0;
    return explained / state.added * residual_df(params, y, state.added) /
           qr().squares(last, last + 1, last);
  }

  // NaN if only some of the lags of x are kept. The degrees of freedom then do not follow from the
  // two prepared columns, so compute_granger() computes the pair again on the host.
  [[nodiscard]] GPUSTATS_INLINE double value() const {
    return state.added == 0 || state.added == cause().rank() ? statistic() : kNotANumber<double>;
  }

 private:
  [[nodiscard]] GPUSTATS_INLINE Lagged<PreparedColumn> cause() const { return {params, x}; }
  [[nodiscard]] GPUSTATS_INLINE Lagged<PreparedColumn> effect() const { return {params, y}; }
  [[nodiscard]] GPUSTATS_INLINE SmallQr qr() const { return {scratch, 2 * params.terms + 1}; }

  // Whether a column is a lag of x that lm() would keep on its own, but not after those of y.
  [[nodiscard]] GPUSTATS_INLINE bool is_aliased(int column) const {
    const int lag = column - params.terms;
    if (lag < 0 || lag == params.terms) return false;
    const double tolerance = cause().tolerances()[lag];
    return tolerance < kInfinity && qr().at(column, column) <= tolerance;
  }
};

}  // namespace gpustats
