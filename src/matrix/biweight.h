#pragma once

#include <cmath>
#include <cstdint>

#include "base/numeric.h"
#include "base/simd.h"

// Tukey's biweight, as in the biweight midcorrelation of Langfelder and Horvath (2012). That is the
// cosine of two variables' weighted deviations from their medians.
namespace gpustats {

// Statistics of `count` values, of which `sorted(i)` gives the i-th smallest, from 0.
template <class Sorted>
struct OrderStatistics {
  Sorted sorted;
  std::int32_t count;

  // As quantile() of type 7.
  [[nodiscard]] GPUSTATS_INLINE double quantile(double share) const {
    const double position = share * (count - 1);
    const auto below = static_cast<std::int32_t>(position);
    const double weight = position - below;
    const double low = sorted(below);
    return weight == 0 ? low : low + weight * (sorted(below + 1) - low);
  }

  // The median absolute deviation from `median`, with no constant.
  [[nodiscard]] GPUSTATS_INLINE double mad(double median) const {
    double sum = 0;
    for (int half = 1; half >= 0; --half) sum += deviation(median, (count - half) / 2) / 2;
    return sum;
  }

  // The absolute deviation from `centre` that has this rank, from 0. The values with no more than
  // it are a run of the sorted ones, whose start a binary search finds.
  [[nodiscard]] GPUSTATS_INLINE double deviation(double centre, std::int32_t rank) const {
    std::int32_t first = 0;
    for (std::int32_t last = count - 1 - rank; first < last;) {
      const std::int32_t middle = first + (last - first) / 2;
      if (centre - sorted(middle) > sorted(middle + rank + 1) - centre) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    return larger(centre - sorted(first), sorted(first + rank) - centre);
  }
};

// The weighted deviation of x is (x - median) (1 - u^2)^2, where u = (x - median) / (9 MAD), or 0
// if |u| >= 1. If the MAD is zero, every weight is 1, and the variable must be centred on its mean.
struct Biweight {
  double median;
  double scale;        // a power of two, which brings the weighted deviations near 1
  double u_per_below;  // u over x - median, on either side of the median
  double u_per_above;

  // Each side is stretched, if need be, so that only a share `max_outliers` of the values lies
  // beyond |u| = 1 / 2 on it. With 1, neither is.
  template <class Sorted>
  GPUSTATS_INLINE static Biweight of(const OrderStatistics<Sorted>& values, double max_outliers) {
    const double median = values.quantile(0.5);
    const double mad = values.mad(median);
    if (mad == 0) return {median, unit_scale(values.deviation(median, values.count - 1)), 0, 0};
    return {median, unit_scale(mad),
            1 / larger(9 * mad, 2 * (median - values.quantile(max_outliers))),
            1 / larger(9 * mad, 2 * (values.quantile(1 - max_outliers) - median))};
  }

  [[nodiscard]] GPUSTATS_INLINE bool has_zero_mad() const { return u_per_below == 0; }

  // It is NaN for an infinity.
  [[nodiscard]] GPUSTATS_INLINE double weighted_deviation(double x) const {
    const double deviation = x - median;
    const double u = deviation * (deviation < 0 ? u_per_below : u_per_above);
    const double root = std::fabs(u) < 1 ? 1 - u * u : 0;
    return deviation * (root * root) * scale;
  }
};

}  // namespace gpustats
