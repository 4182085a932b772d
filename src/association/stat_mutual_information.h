#pragma once

#include <cmath>
#include <cstdint>

#include "association/statistic.h"
#include "base/portability.h"

namespace gpustats {

// The mutual information of Daub et al. (2004), in bits: sum c log2(c n / (cx cy)) / n, where c is
// an element of the joint histogram, and cx and cy are the marginal weights of its row and column.
// The scratch holds that histogram.
//
// A prepared column starts with the variable's marginal histogram. Then for each observation come
// the first bin that it has weight in, and its weights in the `terms` bins from there on.
struct MutualInformation : ColumnPair<double> {
  static constexpr bool kNeedsProduct = false;
  enum Pass { kCount, kSum };

  struct State {
    double sum;
  } state;

  GPUSTATS_INLINE static std::int64_t offset_of(const StatParams& params,
                                                std::int64_t observation) {
    return params.bins + observation * (params.terms + 1);
  }
  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& params) {
    return std::int64_t{params.bins} * params.bins;
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& params) {
    return 3 * params.terms * params.terms + 4;
  }

  GPUSTATS_INLINE int start(double /*product*/) {
    state = {};
    for (std::int64_t i = 0; i < scratch_size(params); ++i) scratch[i] = 0;
    return kCount;
  }
  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    return pass == kCount ? params.observations : params.bins * params.bins;
  }
  GPUSTATS_INLINE static int next_pass(int pass) { return pass == kCount ? kSum : kDone; }

  GPUSTATS_INLINE void run_steps(int pass, int from, int to) {
    if (pass == kSum) return add_elements(from, to);
    switch (params.terms) {
      case 1:
        return count<1>(from, to);
      case 2:
        return count<2>(from, to);
      case 3:
        return count<3>(from, to);
      default:
        return count_any_order(from, to);
    }
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const {
    return state.sum > 0 ? state.sum / params.observations : 0;
  }

 private:
  [[nodiscard]] GPUSTATS_INLINE Strided<double> corner(double x_bin, double y_bin) const {
    return scratch + (static_cast<int>(x_bin) * params.bins + static_cast<int>(y_bin));
  }

  template <int kOrder>
  struct Entry {
    double first_bin;
    double weights[kOrder];
  };

  template <int kOrder>
  [[nodiscard]] GPUSTATS_INLINE Entry<kOrder> entry_of(PreparedColumn prepared_column,
                                                       int observation) const {
    const PreparedColumn values =
        prepared_column + (params.bins + std::int64_t{observation} * (kOrder + 1));
    Entry<kOrder> entry{values[0], {}};
    GPUSTATS_UNROLL
    for (int k = 0; k < kOrder; ++k) entry.weights[k] = values[1 + k];
    return entry;
  }

  // A load that came after a store would have to wait for it. So entries are fetched a step ahead,
  // and all the histogram elements of a step are read before any is written.
  template <int kOrder>
  GPUSTATS_INLINE void count(int from, int to) const {
    const int bins = params.bins;
    Entry<kOrder> next_a = entry_of<kOrder>(x, from);
    Entry<kOrder> next_b = entry_of<kOrder>(y, from);
    for (int i = from; i < to; ++i) {
      const Entry<kOrder> a = next_a;
      const Entry<kOrder> b = next_b;
      next_a = entry_of<kOrder>(x, i + 1 < to ? i + 1 : i);
      next_b = entry_of<kOrder>(y, i + 1 < to ? i + 1 : i);
      const Strided<double> elements = corner(a.first_bin, b.first_bin);
      double sums[kOrder * kOrder];
      GPUSTATS_UNROLL
      for (int k = 0; k < kOrder * kOrder; ++k) {
        sums[k] = elements[k / kOrder * bins + k % kOrder] +
                  a.weights[k / kOrder] * b.weights[k % kOrder];
      }
      GPUSTATS_UNROLL
      for (int k = 0; k < kOrder * kOrder; ++k) elements[k / kOrder * bins + k % kOrder] = sums[k];
    }
  }

  GPUSTATS_INLINE void count_any_order(int from, int to) const {
    for (int i = from; i < to; ++i) {
      const PreparedColumn a = x + offset_of(params, i);
      const PreparedColumn b = y + offset_of(params, i);
      Strided<double> elements = corner(a[0], b[0]);
      for (int row = 0; row < params.terms; ++row, elements = elements + params.bins) {
        const double weight = a[1 + row];
        for (int column = 0; column < params.terms; ++column)
          elements[column] += weight * b[1 + column];
      }
    }
  }

  GPUSTATS_INLINE void add_elements(int from, int to) {
    constexpr double kNegligible = 1e-100;  // above it, the product of the margins cannot underflow
    for (int i = from; i < to; ++i) {
      const double element = scratch[i];
      if (element < kNegligible) continue;
      const double margins = x[i / params.bins] * y[i % params.bins];
      state.sum += element * std::log2(element * params.observations / margins);
    }
  }
};

}  // namespace gpustats
