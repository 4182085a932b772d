#pragma once

#include <cstdint>
#include <limits>

#include "base/numeric.h"
#include "base/portability.h"
#include "base/simd.h"

// The bound by which the prefilter rules out most pairs with one matrix product in low precision.
// docs/dev/knn.md proves it. Each row is centred and scaled to a point v, such that the squared
// Euclidean distance D between points increases with the metric, and v is rounded to u. The score
// of a reference b for a query a is
//   s = -h_b + sum(u_a u_b),  where h = |v|^2 / 2 - e,
// and e is the point's slack. After all rounding,
//   h_a - s  <=  D / 2  <=  h_a - s + 2 e_a + 2 e_b.

namespace gpustats {

constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();
// More than all that underflow can take from a score or a squared distance between points.
constexpr double kUnderflowSlack = 0x1p-100;

// A format in which u is held and multiplied has these members:
//   kMaxColumns    beyond this the bound is not proved, or lets too many pairs through
//   kMaxSquares    a point with a larger |v|^2 does not fit
//   kUsualError    about |v - u| / |v|. Any value gives a true bound, and this a tight one
//   kAdditionError the most that one addition of a score errs by, as a share of the sum of the
//                  absolute values of all its terms
struct FloatFormat {
  static constexpr std::int64_t kMaxColumns = 65536;
  static constexpr double kMaxSquares = 1e30;
  static constexpr double kUsualError = 0x1p-25;
  static constexpr double kAdditionError = 0x1p-24;

  GPUSTATS_INLINE static float round(double value) { return static_cast<float>(value); }
};

// IEEE half precision, with sums in floats on tensor cores. NVIDIA does not specify how those
// round, so kAdditionError is an assumption, which knn/cuda/half_probe.h checks on the card.
struct HalfFormat {
  static constexpr std::int64_t kMaxColumns = 4096;
  static constexpr double kMaxSquares = 0x1p30;
  static constexpr double kUsualError = 0x1p-12;
  static constexpr double kAdditionError = 0x1p-22;

  // Keeps 11 bits. A subnormal becomes zero, so that it cannot matter what the card does with one.
  GPUSTATS_INLINE static float round(double value) {
    const auto single = static_cast<float>(value);
    if (magnitude(single) < 0x1p-14F) return 0;
    return bit_cast<float>((bit_cast<std::uint32_t>(single) + 0x1000U) & ~0x1fffU);
  }
  // The bits of a result of round().
  GPUSTATS_INLINE static std::uint16_t encode(float rounded) {
    const auto bits = bit_cast<std::uint32_t>(rounded);
    const std::uint32_t rebiased = ((bits & 0x7fffffffU) >> 13) - ((127U - 15U) << 10);
    return rounded == 0 ? 0 : static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | rebiased);
  }
};

// A point's h and e.
struct PointBound {
  float half_square;
  float slack;

  // The least score of a reference within the squared distance `radius` of this query. It is -Inf,
  // which every reference reaches, if the radius is too large for floats.
  [[nodiscard]] GPUSTATS_INLINE float threshold(double radius) const {
    return radius < 1e35 ? static_cast<float>(half_square - radius / 2) : -kFloatInfinity;
  }
};

// The map from a row to its point: v = (row * the metric's prefilter_scale() - centre) * scale.
struct PrefilterFrame {
  const double* centre;  // any point will do, and the bound is tightest near it
  double scale;          // a power of two
  double tolerance;      // the metric's squared_radius() of 0, which is the error of its distances
  std::int32_t columns;  // without the row norm

  // Calls `write(k, u[k])` for each k under `terms`, the length of a score's sum. Those past the
  // columns are zeros.
  //
  // A row that does not fit the format gets u = 0 and h = -Inf, and so always passes. A row that is
  // all missing is at distance NA from every other. It gets h = Inf, and passes only a threshold of
  // -Inf.
  template <class Format, class Write>
  GPUSTATS_INLINE PointBound to_point(const double* row, double row_scale, int terms,
                                      Write write) const {
    double squares = 0;
    double error_squares = 0;
    for (int k = 0; k < columns; ++k) {
      const double value = (row[k] * row_scale - centre[k]) * scale;
      const float rounded = Format::round(value);
      squares += value * value;
      error_squares += (value - rounded) * (value - rounded);
      write(k, rounded);
    }
    const bool fits = squares < Format::kMaxSquares;
    for (int k = fits ? columns : 0; k < terms; ++k) write(k, 0.0F);
    if (!fits) {
      for (int k = 0; k < columns; ++k) {
        if (is_number(row[k])) return {-kFloatInfinity, kFloatInfinity};
      }
      return {kFloatInfinity, 0};
    }
    const double rounding =
        (error_squares * (1 + 1 / Format::kUsualError) + squares * Format::kUsualError) / 2;
    const double adding = (terms + 8) * Format::kAdditionError * squares;
    const double slack = 1.02 * (rounding + adding) + kUnderflowSlack;
    return {static_cast<float>(squares / 2 - slack), static_cast<float>(slack)};
  }

  // A squared distance between points beyond which the metric's computed distance is greater than
  // one with this squared_radius().
  [[nodiscard]] GPUSTATS_INLINE double radius_of(double squared_radius) const {
    return squared_radius * scale * scale * (1 + 0x1p-20) + kUnderflowSlack;
  }

  // The same for any reference whose least_score() for the query is at least `score`.
  [[nodiscard]] GPUSTATS_INLINE double radius_of(const PointBound& query, float score) const {
    const double half = static_cast<double>(query.half_square) + 2.0 * query.slack - score;
    return 2 * half * (1 + 0x1p-20) + radius_of(2 * tolerance);
  }
};

// The score that a reference has at least, had there been no rounding on its part. It is NaN for
// one that does not fit the format.
GPUSTATS_INLINE float least_score(float score, float reference_slack) {
  return score - 2 * reference_slack;
}

}  // namespace gpustats
