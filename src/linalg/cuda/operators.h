#pragma once

#include <cmath>
#include <cstdint>
#include <iterator>

#include "base/matrix_view.h"
#include "base/numeric.h"

// R's elementwise operators and mathematical functions, on doubles. Logical values are 0, 1 and NA.

namespace gpustats::cuda {

// The order matters: the arithmetic operators end at `power`, and the binary ones before `copy`.
// mark_missing gives NA where y is NA, and otherwise x. `whole` gives NA for NaN, and outside the
// range of R's integers.
// clang-format off
enum class Operator {
  add, subtract, multiply, divide, modulo, quotient, power,
  equal, unequal, less, at_most, greater, at_least, both, either, mark_missing, pmin,
  copy, is_na, is_nan, whole,
  abs, sign, sqrt, floor, ceiling, trunc, round, exp, expm1, log, log2, log10, log1p,
  cos, sin, tan, acos, asin, atan, cosh, sinh, tanh, acosh, asinh, atanh
};

// The names by which R asks for them, in the same order.
constexpr const char* kOperatorNames[] = {
  "+", "-", "*", "/", "%%", "%/%", "^",
  "==", "!=", "<", "<=", ">", ">=", "&", "|", "mark_missing", "pmin",
  "copy", "is.na", "is.nan", "whole",
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "exp", "expm1", "log", "log2",
  "log10", "log1p",
  "cos", "sin", "tan", "acos", "asin", "atan", "cosh", "sinh", "tanh", "acosh", "asinh", "atanh"
};
// clang-format on
static_assert(std::size(kOperatorNames) == static_cast<std::size_t>(Operator::atanh) + 1);

GPUSTATS_INLINE double na_real() { return bit_cast<double>(0x7ff80000000007a2LL); }

GPUSTATS_INLINE double logical(bool holds) { return holds ? 1 : 0; }

// R's x %% y, which has the sign of y. R gives 0 where the remainder of fmod() is too small for its
// long double to add to y.
GPUSTATS_INLINE double modulo(double x, double y) {
  const double rest = std::fmod(x, y);
  if (rest == 0 || (rest < 0) == (y < 0)) return rest + 0.0;
  return std::fabs(y) < 0x1p52 && std::fabs(rest / y) < 0x1p-65 ? 0 : rest + y;
}

// R's x %/% y. floor(x / y) would not do: x / y may round up to an integer that the exact quotient
// falls short of.
GPUSTATS_INLINE double quotient(double x, double y) {
  if (!(std::fabs(x / y) < 0x1p52)) return x / y;
  const double rest = std::fmod(x, y);
  return std::rint((x - rest) / y) - logical(rest != 0 && (rest < 0) != (y < 0));
}

// R's x^y. Unlike C, R ignores the sign of a zero base, and gives NaN for a negative base with an
// infinite or fractional exponent.
GPUSTATS_INLINE double power(double x, double y) {
  if (y == 2) return x * x;
  if (x < 0 && (std::isinf(y) || y != std::floor(y))) return kNotANumber<double>;
  const double result = std::pow(x + 0.0, y);
  // The device's pow() may be a last bit off even where the power is a whole number.
  return x == std::floor(x) && y == std::floor(y) && y > 0 ? std::rint(result) : result;
}

// Neither operand is NaN.
GPUSTATS_INLINE double apply_binary(Operator op, double x, double y) {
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
    case Operator::pmin: return x < y ? x : y;
    default: return logical(x != 0 || y != 0);
  }
  // clang-format on
}

// At least one operand is NaN.
GPUSTATS_INLINE double apply_binary_to_nan(Operator op, double x, double y) {
  if (op == Operator::power && (x == 1 || y == 0)) return 1;
  if (op == Operator::modulo && y == 0) return kNotANumber<double>;
  if (op <= Operator::power) return std::isnan(x) ? x : y;
  if (op == Operator::both && (x == 0 || y == 0)) return 0;
  if (op == Operator::either && (std::fabs(x) > 0 || std::fabs(y) > 0)) return 1;
  return na_real();
}

GPUSTATS_INLINE double apply_unary(Operator op, double x) {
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

struct OperatorResult {
  double value;
  bool warns;  // R would say that NaNs were produced, or NAs by integer overflow
};

// An operator of one operand ignores `y`.
GPUSTATS_INLINE OperatorResult operate(Operator op, double x, double y) {
  if (op == Operator::mark_missing) return {is_na(y) ? y : x, false};
  if (op == Operator::is_na) return {logical(std::isnan(x)), false};
  if (op == Operator::is_nan) return {logical(std::isnan(x) && !is_na(x)), false};
  if (op == Operator::whole) {
    const bool fits = std::fabs(x) <= INT32_MAX;
    return {fits ? x + 0.0 : na_real(), !fits && std::isfinite(x)};
  }
  if (op < Operator::copy) {
    return {std::isnan(x) || std::isnan(y) ? apply_binary_to_nan(op, x, y) : apply_binary(op, x, y),
            false};
  }
  if (std::isnan(x)) return {x, false};
  const double value = apply_unary(op, x);
  return {value, std::isnan(value)};
}

}  // namespace gpustats::cuda
