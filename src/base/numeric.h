#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/portability.h"

// Constants, and small functions on integers and on the bits of doubles.
namespace gpustats {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
constexpr std::int64_t kBytes = sizeof(T);

GPUSTATS_INLINE constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class To, class From>
GPUSTATS_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  memcpy(&to, &from, sizeof(to));  // Device code has no std::memcpy.
  return to;
}

GPUSTATS_INLINE std::uint32_t count_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  bits -= bits >> 1 & 0x55555555U;
  bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
  return ((bits + (bits >> 4)) & 0x0f0f0f0fU) * 0x01010101U >> 24;
#endif
}

// R's NA is the NaN whose low word is 1954.
GPUSTATS_INLINE bool is_na(double x) {
  return std::isnan(x) && static_cast<std::uint32_t>(bit_cast<std::int64_t>(x)) == 1954;
}

// The power of two that brings a finite absolute value near 1. Scaling by it is exact.
GPUSTATS_INLINE double unit_scale(double abs_value) {
  const std::int64_t exponent = bit_cast<std::int64_t>(abs_value) >> 52;
  return bit_cast<double>((2046 - (exponent < 1 ? 1 : exponent > 2045 ? 2045 : exponent)) << 52);
}

}  // namespace gpustats
