#pragma once

#include "base/simd.h"

// Branch-free forms of Canberra's add(), for .cu files only. CUDA's division checks the range of
// its arguments, and takes a slow path even for 0 / x. Values that are not extreme need neither.

namespace gpustats::cuda {

// Whether a value is too large or too small for rounded_quotient(). NaN and zero are not extreme.
__device__ __forceinline__ bool is_extreme(double value) {
  const double abs_value = magnitude(value);
  return abs_value > 0x1p400 || (abs_value < 0x1p-400 && abs_value != 0);
}

// Whether a term with this value might be dropped, or need CUDA's own division.
__device__ __forceinline__ bool is_zero_nan_or_extreme(double value) {
  const double abs_value = magnitude(value);
  return !(abs_value >= 0x1p-400 && abs_value <= 0x1p400);
}

// a / b, correctly rounded. Newton's iteration finds the correctly rounded 1 / b, and Markstein's
// correction then the quotient. The first guess gets an odd last bit, since from a power of two the
// iteration stalls if b's significand is all ones.
__device__ __forceinline__ double rounded_quotient(double a, double b) {
  double inverse = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  inverse = __hiloint2double(__double2hiint(inverse), 1);
  const double error = fma(-b, inverse, 1.0);
  inverse = fma(inverse, fma(error, error, error), inverse);
  inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
  const double rough = a * inverse;
  return fma(inverse, fma(-b, rough, a), rough);
}

__device__ __forceinline__ double canberra_term(double a, double b) {
  return rounded_quotient(magnitude(a - b), magnitude(a) + magnitude(b));
}

// add_if_usable() for Canberra, where neither value is extreme.
__device__ __forceinline__ void add_canberra(double& sum, int& dropped, double a, double b) {
  const double abs_sum = magnitude(a) + magnitude(b);
  const double term = canberra_term(a, b);
  // Read as a float, the high word of abs_sum is zero or NaN exactly when abs_sum is, and is
  // cheaper to compare.
  const bool usable = __int_as_float(__double2hiint(abs_sum)) > 0;
  sum += usable ? term : 0;
  dropped += usable ? 0 : 1;
}

}  // namespace gpustats::cuda
