#pragma once

#include <cstdint>
#include <limits>

#include "base/portability.h"
#include "base/simd.h"

// The bound by which one float product rules out most pairs; docs/algorithms.md derives it.
// Rows are embedded as floats u, whose squared gaps D rise with the metric. With h a little under
// |u|^2 / 2, any reference with D <= reach has
//   sum(u_query u_reference) - h_reference >= h_query - reach / 2
// even after all rounding, if the sum starts from -h_reference.

namespace gpustats {

// Beyond this the bound does not hold, and would let most pairs through anyway.
constexpr std::int64_t kMaxPrefilterColumns = 65536;
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

// Writes u, with its values `stride` apart, and returns h. `centre` may be any point, and the
// bound is tightest near it. A row that floats cannot hold gets zeros and -Inf, and always passes.
// One that is all missing, and so at NA from any other, gets Inf, and passes only where all do.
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

// The right side of the bound, for a query whose list ends at `distance`, which may be NA.
template <class Metric>
GPUSTATS_INLINE float pass_threshold(float half_square, double distance, int columns) {
  const double radius = Metric::squared_radius(distance, columns) * (1 + 0x1p-20) + 0x1p-120;
  return radius < 1e35 ? static_cast<float>(half_square - radius / 2) : -kFloatInfinity;
}

}  // namespace gpustats
