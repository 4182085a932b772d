#pragma once

#include <cstdint>

#include "association/stat_ranks.h"
#include "matrix/biweight.h"

namespace gpustats {

// The biweight midcorrelation within a pair's complete rows. As in WGCNA, the medians and the MADs
// are those of these rows. A prepared column has a MarkedPair's parts, and then its sorted values.
struct PairwiseBicor : MarkedPair {
  struct Sums {
    double products;
    double x_squares;
    double y_squares;
    double x;
    double y;
  };
  struct State {
    Sums sums;
    Biweight x;
    Biweight y;
    std::int32_t rows;
  } state;

  GPUSTATS_INLINE int start(double product) {
    state = {};
    if (is_number(product)) {
      state.sums = {product, 1, 1, 0, 0};
      state.rows = params.observations;
      return kDone;
    }
    state.rows = start_marking();
    return kMarkX;
  }

  GPUSTATS_INLINE int next_pass(int pass) {
    if (pass == kMultiply || state.rows < params.min_rows) return kDone;
    if (pass == kCount) {
      // A loop, so that biweight_of() is inlined once.
      for (int side = 0; side < 2; ++side) {
        (side == 0 ? state.x : state.y) =
            biweight_of(side == 0 ? x : y, side == 0 ? x_bits() : y_bits());
      }
    }
    return pass + 1;
  }

  GPUSTATS_INLINE void run_steps(int pass, int from, int to) {
    if (pass != kMultiply) {
      state.rows -= run_marking(pass, from, to);
      return;
    }
    Sums slice{};
    for (int row = from; row < to; ++row) {
      const IntPair x_ties = int_pair(tie_ranges(x), row);
      const IntPair y_ties = int_pair(tie_ranges(y), row);
      if (x_ties.second == 0 || y_ties.second == 0) continue;
      const double a = state.x.weighted_deviation(sorted_values(x)[x_ties.first]);
      const double b = state.y.weighted_deviation(sorted_values(y)[y_ties.first]);
      slice = sum(slice, {a * b, a * a, b * b, a, b});
    }
    state.sums = sum(state.sums, slice);
  }

  // The terms in 1 / rows centre a variable whose MAD is zero.
  [[nodiscard]] GPUSTATS_INLINE double value() const {
    const Sums& sums = state.sums;
    const double x_share = state.x.has_zero_mad() ? 1.0 / state.rows : 0;
    const double y_share = state.y.has_zero_mad() ? 1.0 / state.rows : 0;
    return correlation(state.rows, sums.products - sums.x * sums.y * larger(x_share, y_share),
                       sums.x_squares - sums.x * sums.x * x_share,
                       sums.y_squares - sums.y * sums.y * y_share);
  }

 private:
  GPUSTATS_INLINE static Sums sum(const Sums& a, const Sums& b) {
    return {a.products + b.products, a.x_squares + b.x_squares, a.y_squares + b.y_squares,
            a.x + b.x, a.y + b.y};
  }

  [[nodiscard]] GPUSTATS_INLINE PreparedColumn sorted_values(PreparedColumn prepared_column) const {
    return tie_ranges(prepared_column) + 2 * std::int64_t{params.observations};
  }

  // The value of rank i among the complete rows is at the last position with i of them before it.
  [[nodiscard]] GPUSTATS_INLINE Biweight biweight_of(PreparedColumn own,
                                                     Strided<Scratch> bits) const {
    const int marks = params.observations - missing_count(own) - state.rows;
    const auto sorted = [&](int rank) {
      int position = rank;
      for (int last = rank + marks; position < last;) {
        const int middle = last - (last - position) / 2;
        if (rows_before(bits, middle) <= rank) {
          position = middle;
        } else {
          last = middle - 1;
        }
      }
      return sorted_values(own)[position];
    };
    return Biweight::of(OrderStatistics<decltype(sorted)>{sorted, state.rows}, params.max_outliers);
  }
};

}  // namespace gpustats
