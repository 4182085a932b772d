#pragma once

#include <cmath>
#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/simd.h"

// The weighted network of Zhang and Horvath (2005), for both devices. The adjacency of two genes is
// their similarity to some power, and that of a gene with itself is taken as 0.
namespace gpustats {

enum class NetworkType : std::int32_t { unsigned_network, signed_network, signed_hybrid };

// The similarity, from 0 to 1, of two genes with the correlation r.
GPUSTATS_INLINE double similarity(NetworkType type, double r) {
  const double bounded = larger(-1.0, smaller(r, 1.0));
  if (type == NetworkType::unsigned_network) return std::fabs(bounded);
  return type == NetworkType::signed_network ? (1 + bounded) / 2 : larger(bounded, 0.0);
}

// A pair that has no correlation has NaN or kNoDeviationFound.
GPUSTATS_INLINE bool is_correlation(double r) { return std::fabs(r) < kInfinity; }

// A power above 0. A small whole one takes a few multiplications, and pow() as long as dozens.
class Power {
 public:
  GPUSTATS_INLINE explicit Power(double exponent)
      : exponent_(exponent),
        whole_(exponent <= 64 && exponent == std::floor(exponent) ? static_cast<int>(exponent)
                                                                  : 0) {}

  [[nodiscard]] GPUSTATS_INLINE double of(double base) const {
    if (whole_ == 0) return power(base, exponent_);
    double result = (whole_ & 1) != 0 ? base : 1;
    for (int bits = whole_ >> 1; bits != 0; bits >>= 1) {
      base *= base;
      if ((bits & 1) != 0) result *= base;
    }
    return result;
  }

 private:
  double exponent_;
  int whole_;
};

// The topological overlap of genes i and j, from the adjacencies a and the connectivities
// k[i] = sum over u of |a[i, u]|, is
//   |sum over u of a[i, u] a[u, j] + a[i, j]| / (min(k[i], k[j]) + 1 - |a[i, j]|).
struct OverlapRules {
  double exponent;
  NetworkType type;
  std::int32_t keeps_sign;        // whether an adjacency has the sign of its correlation
  std::int32_t takes_mean;        // of the connectivities, in place of their minimum
  std::int32_t replaces_missing;  // whether a missing adjacency is 0, and not NaN

  [[nodiscard]] GPUSTATS_INLINE double adjacency(double r) const {
    if (!is_correlation(r)) return replaces_missing != 0 ? 0 : kNotANumber<double>;
    const double size = Power(exponent).of(similarity(type, r));
    return keeps_sign != 0 && r < 0 ? -size : size;
  }

  [[nodiscard]] GPUSTATS_INLINE double overlap(double products, double adjacency, double k_i,
                                               double k_j) const {
    const double k = takes_mean != 0 ? (k_i + k_j) / 2 : smaller(k_i, k_j);
    return std::fabs(products + adjacency) / (k + 1 - std::fabs(adjacency));
  }
};

}  // namespace gpustats
