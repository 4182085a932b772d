#pragma once

#include "base/simd.h"

// For .cu files alone: Canberra's step with no branch. A GPU's division tests its range, and takes
// a slow way even for 0 / x. Between values that are not extreme, it needs neither.

namespace gpustats::cuda {

// NaN and zero are not.
__device__ __forceinline__ bool is_extreme(double value) {
  const double size = magnitude(value);
  return size > 0x1p400 || (size < 0x1p-400 && size != 0);
}

// Whether a term of it may be left out, or need the general division.
__device__ __forceinline__ bool needs_care(double value) {
  const double size = magnitude(value);
  return !(size >= 0x1p-400 && size <= 0x1p400);
}

// a / b, correctly rounded: Newton's steps find 1 / b so, and Markstein's then the quotient. The
// first guess is made odd, since from a power of two they stall if b's bits are all ones.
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

// As add_if_usable() does for Canberra, where neither value is extreme.
__device__ __forceinline__ void add_canberra(double& sum, int& dropped, double a, double b) {
  const double size = magnitude(a) + magnitude(b);
  const double term = canberra_term(a, b);
  // Read as a float, its high word is zero or NaN just when it is, and is cheaper to compare.
  const bool usable = __int_as_float(__double2hiint(size)) > 0;
  sum += usable ? term : 0;
  dropped += usable ? 0 : 1;
}

}  // namespace gpustats::cuda
