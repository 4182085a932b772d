#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "base/portability.h"

// Arithmetic on a value type V, in which the metrics are written: float or double on the GPU, and a
// compiler vector of them on the CPU, with one pair of points in each lane. Operators and ?:
// already work on both.

namespace gpustats {

template <class V>
constexpr auto first_lane(V value) {
  if constexpr (std::is_floating_point_v<V>) {
    return value;
  } else {
    return value[0];
  }
}

template <class V>
using Lane = decltype(first_lane(V{}));

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(Lane<V>);

template <class V>
constexpr Lane<V> kSmallestNormal = std::numeric_limits<Lane<V>>::min();

template <class V>
GPUSTATS_INLINE V splat(Lane<V> value) {
  return value - V{};
}

template <class V>
GPUSTATS_INLINE V one_where(decltype(V{} < V{}) mask) {
  return mask ? splat<V>(1) : V{};
}

template <class V>
GPUSTATS_INLINE auto is_number(V value) {
  return value == value;  // NOLINT(misc-redundant-expression): false for NaN alone
}

template <class V>
GPUSTATS_INLINE V magnitude(V value) {
  if constexpr (std::is_floating_point_v<V>) {
    return std::fabs(value);
  } else {
    using Bits = decltype(V{} < V{});
    return reinterpret_cast<V>(reinterpret_cast<Bits>(value) & ~reinterpret_cast<Bits>(-V{}));
  }
}

// The maximum of two values that are not NaN. A GPU has one instruction for it only in floats.
template <class V>
GPUSTATS_INLINE V larger(V a, V b) {
  if constexpr (std::is_same_v<V, float>) {
    return fmaxf(a, b);
  } else {
    return a > b ? a : b;
  }
}

// The minimum of two values that are not NaN.
template <class V>
GPUSTATS_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}

// sum + a * b. Doubles round the product first, as R does. A GPU's floats need not match R, and use
// the faster fused multiply-add.
template <class V>
GPUSTATS_INLINE V plus_product(V sum, V a, V b) {
  if constexpr (std::is_same_v<V, float>) {
    return fmaf(a, b, sum);
  } else {
    return sum + a * b;
  }
}

template <class V>
GPUSTATS_LONG_ROUTINE V power(V base, Lane<V> exponent) {
  if constexpr (std::is_floating_point_v<V>) {
    return std::pow(base, exponent);
  } else {
    for (int i = 0; i < kLanesOf<V>; ++i) base[i] = std::pow(base[i], exponent);
    return base;
  }
}

template <class V>
GPUSTATS_LONG_ROUTINE V log_one_plus(V value) {
  if constexpr (std::is_floating_point_v<V>) {
    return std::log1p(value);
  } else {
    for (int i = 0; i < kLanesOf<V>; ++i) value[i] = std::log1p(value[i]);
    return value;
  }
}

template <class Real>
GPUSTATS_LONG_ROUTINE Real sine(Real radians) {
  return std::sin(radians);
}

template <class Real>
GPUSTATS_LONG_ROUTINE Real arc_sine(Real value) {
  return std::asin(value);
}

}  // namespace gpustats
