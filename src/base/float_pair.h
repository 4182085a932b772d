#pragma once

#include <cmath>

#include "base/portability.h"
#include "base/simd.h"

namespace gpustats {

// A double as two floats, whose sum has 48 of its 53 bits. A metric can take it in place of a
// float. Only subtraction uses both parts, so that the difference of two nearly equal values keeps
// its digits.
struct alignas(8) FloatPair {
  float high;
  float low;

  FloatPair() = default;
  GPUSTATS_INLINE explicit FloatPair(double value)
      : high(static_cast<float>(value)), low(static_cast<float>(value - high)) {
    low = is_number(low) ? low : 0;  // Inf - Inf
  }

  GPUSTATS_INLINE operator float() const { return high; }
};

GPUSTATS_INLINE float operator-(FloatPair a, FloatPair b) {
  return (a.high - b.high) + (a.low - b.low);
}

GPUSTATS_INLINE float magnitude(FloatPair value) { return std::fabs(value.high); }

}  // namespace gpustats
