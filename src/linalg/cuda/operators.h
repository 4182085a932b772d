#pragma once

#include <cmath>
#include <cstdint>
#include <iterator>

#include "base/matrix_view.h"
#include "base/numeric.h"

// R's operators and functions of single numbers. Logical values are 0, 1 and NA.

namespace gpustats::cuda {

// clang-format off
enum class Operator {
  add, subtract, multiply, divide, modulo, quotient, power,
  equal, unequal, less, at_most, greater, at_least, both, either, mark_missing,
  copy, is_na, is_nan, whole,
  abs, sign, sqrt, floor, ceiling, trunc, round, exp, expm1, log, log2, log10, log1p,
  cos, sin, tan, acos, asin, atan, cosh, sinh, tanh, acosh, asinh, atanh
};

// In the same order.
constexpr const char* kOperatorNames[] = {
  "+", "-", "*", "/", "%%", "%/%", "^",
  "==", "!=", "<", "<=", ">", ">=", "&", "|", "mark_missing",
  "copy", "is.na", "is.nan", "whole",
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "exp", "expm1", "log", "log2",
  "log10", "log1p",
  "cos", "sin", "tan", "acos", "asin", "atan", "cosh", "sinh", "tanh", "acosh", "asinh", "atanh"
};
// clang-format on
static_assert(std::size(kOperatorNames) == static_cast<std::size_t>(Operator::atanh) + 1);

GPUSTATS_INLINE double na_real() { return bit_cast<double>(0x7ff80000000007a2LL); }

GPUSTATS_INLINE double logical(bool holds) { return holds ? 1 : 0; }

// The remainder has the sign of the divisor. R loses one that its long double cannot add to it.
GPUSTATS_INLINE double modulo(double x, double y) {
  const double rest = std::fmod(x, y);
  if (rest == 0 || (rest < 0) == (y < 0)) return rest + 0.0;
  return std::fabs(y) < 0x1p52 && std::fabs(rest / y) < 0x1p-65 ? 0 : rest + y;
}

// x / y may round up to a whole number that the exact quotient falls short of.
GPUSTATS_INLINE double quotient(double x, double y) {
  if (!(std::fabs(x / y) < 0x1p52)) return x / y;
  const double rest = std::fmod(x, y);
  return std::rint((x - rest) / y) - logical(rest != 0 && (rest < 0) != (y < 0));
}

// Unlike C, R gives zero no sign, and a negative base no power that is infinite or a fraction.
GPUSTATS_INLINE double power(double x, double y) {
  if (y == 2) return x * x;
  if (x < 0 && (std::isinf(y) || y != std::floor(y))) return kNotANumber<double>;
  const double result = std::pow(x + 0.0, y);
  // The device's pow() may be a last bit off even where the power is a whole number.
  return x == std::floor(x) && y == std::floor(y) && y > 0 ? std::rint(result) : result;
}

// Neither operand is NaN.
GPUSTATS_INLINE double of_two_numbers(Operator op, double x, double y) {
  // clang-format off
  switch (op) {
    case Operator::add: return x + y;
    case Operator::subtract: return x - y;
    case Operator::multiply: return x * y;
    case Operator::divide: return x / y;
    case Operator::modulo: return modulo(x, y);
    case Operator::quotient: return quotient(x, y);
    case Operator::power: return power(x, y);
    case Operator::equal: return logical(x == y);
    case Operator::unequal: return logical(x != y);
    case Operator::less: return logical(x < y);
    case Operator::at_most: return logical(x <= y);
    case Operator::greater: return logical(x > y);
    case Operator::at_least: return logical(x >= y);
    case Operator::both: return logical(x != 0 && y != 0);
    default: return logical(x != 0 || y != 0);
  }
  // clang-format on
}

// At least one operand is NaN.
GPUSTATS_INLINE double of_a_nan(Operator op, double x, double y) {
  if (op == Operator::power && (x == 1 || y == 0)) return 1;
  if (op == Operator::modulo && y == 0) return kNotANumber<double>;
  if (op <= Operator::power) return std::isnan(x) ? x : y;
  if (op == Operator::both && (x == 0 || y == 0)) return 0;
  if (op == Operator::either && (std::fabs(x) > 0 || std::fabs(y) > 0)) return 1;
  return na_real();
}

GPUSTATS_INLINE double of_one_number(Operator op, double x) {
  // clang-format off
  switch (op) {
    case Operator::abs: return std::fabs(x);
    case Operator::sign: return logical(x > 0) - logical(x < 0);
    case Operator::sqrt: return std::sqrt(x);
    case Operator::floor: return std::floor(x);
    case Operator::ceiling: return std::ceil(x);
    case Operator::trunc: return std::trunc(x);
    case Operator::round: return std::rint(x);
    case Operator::exp: return std::exp(x);
    case Operator::expm1: return std::expm1(x);
    case Operator::log: return std::log(x);
    case Operator::log2: return std::log2(x);
    case Operator::log10: return std::log10(x);
    case Operator::log1p: return std::log1p(x);
    case Operator::cos: return std::cos(x);
    case Operator::sin: return std::sin(x);
    case Operator::tan: return std::tan(x);
    case Operator::acos: return std::acos(x);
    case Operator::asin: return std::asin(x);
    case Operator::atan: return std::atan(x);
    case Operator::cosh: return std::cosh(x);
    case Operator::sinh: return std::sinh(x);
    case Operator::tanh: return std::tanh(x);
    case Operator::acosh: return std::acosh(x);
    case Operator::asinh: return std::asinh(x);
    case Operator::atanh: return std::atanh(x);
    default: return x;
  }
  // clang-format on
}

struct Operated {
  double value;
  bool warns;  // R would say that NaNs were produced, or NAs by integer overflow
};

// An operator of one operand ignores `y`.
GPUSTATS_INLINE Operated operate(Operator op, double x, double y) {
  if (op == Operator::mark_missing) return {is_na(y) ? y : x, false};
  if (op == Operator::is_na) return {logical(std::isnan(x)), false};
  if (op == Operator::is_nan) return {logical(std::isnan(x) && !is_na(x)), false};
  if (op == Operator::whole) {
    const bool fits = std::fabs(x) <= INT32_MAX;
    return {fits ? x + 0.0 : na_real(), !fits && std::isfinite(x)};
  }
  if (op < Operator::copy) {
    return {std::isnan(x) || std::isnan(y) ? of_a_nan(op, x, y) : of_two_numbers(op, x, y), false};
  }
  if (std::isnan(x)) return {x, false};
  const double value = of_one_number(op, x);
  return {value, std::isnan(value)};
}

}  // namespace gpustats::cuda
