#pragma once

#include <cstdint>
#include <limits>

#include "base/portability.h"
#include "base/simd.h"

// The bound by which the prefilter rules out most pairs with one float matrix product.
// docs/dev/knn.md proves it. Each row is scaled, centred and rounded to a float vector u, such that
// the squared Euclidean distance D between rows increases with the metric. With h a little under
// |u|^2 / 2, any reference with D <= T has
//   sum(u_query u_reference) - h_reference >= h_query - T / 2
// even after all rounding, if the sum starts from -h_reference.

namespace gpustats {

// With more columns the bound is not proved, and would let most pairs through anyway.
constexpr std::int64_t kMaxPrefilterColumns = 65536;
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

// Writes a row's u, with its values `stride` apart, and returns its h. `centre` may be any point,
// and the bound is tightest near it. A row that floats cannot hold gets u = 0 and h = -Inf, and so
// always passes. A row that is all missing is at distance NA from every other. It gets h = Inf, and
// passes only a threshold of -Inf.
template <class Metric>
GPUSTATS_INLINE float to_prefilter_point(const double* row, int columns, const double* centre,
                                         float* u, std::int64_t stride) {
  const double scale = Metric::prefilter_scale(row[columns + Metric::kRowNorms - 1], columns);
  double squares = 0;
  bool all_missing = true;
  for (int k = 0; k < columns; ++k) {
    const double value = row[k] * scale - centre[k];
    squares += value * value;
    all_missing = all_missing && !is_number(row[k]);
  }
  const bool fits = squares < 1e30;
  for (int k = 0; k < columns; ++k) {
    u[k * stride] = fits ? static_cast<float>(row[k] * scale - centre[k]) : 0;
  }
  if (all_missing) return kFloatInfinity;
  const double slack = (columns + 8) * 1.25e-7;  // a little over 2^-23 a column
  return fits ? static_cast<float>((1 - slack) * squares / 2) : -kFloatInfinity;
}

// The right side of the bound, for a query with h = `half_square` whose k-th neighbour so far is at
// `distance`. It is -Inf, which every reference passes, if that distance is NA or too large.
template <class Metric>
GPUSTATS_INLINE float pass_threshold(float half_square, double distance, int columns) {
  const double radius = Metric::squared_radius(distance, columns) * (1 + 0x1p-20) + 0x1p-120;
  return radius < 1e35 ? static_cast<float>(half_square - radius / 2) : -kFloatInfinity;
}

}  // namespace gpustats
