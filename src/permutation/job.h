#pragma once

#include <cstdint>

#include "base/permutations.h"
#include "distance/source.h"
#include "runtime/output.h"

// The two sums over all pairs of points from which tests on distances make their statistics, each
// for a batch of permutations. docs/dev/permutation.md derives them.
namespace gpustats {

// Permutations counted from 0, with all those of one point adjacent.
struct PermutationsByPoint {
  const std::int32_t* values;
  std::int64_t points;
  std::int64_t count;

  [[nodiscard]] GPUSTATS_INLINE const std::int32_t* of_point(std::int64_t point) const {
    return values + point * count;
  }
};

// Each column of a basis under each permutation of its rows. They are never stored all at once.
// Vector v is column v / rows.count of the basis, under permutation v % rows.count.
struct PermutedVectors {
  const double* basis;  // stored by column, with a row for each point
  PermutationsByPoint rows;

  [[nodiscard]] GPUSTATS_INLINE double at(std::uint32_t vector, std::int64_t point) const {
    const auto count = static_cast<std::uint32_t>(rows.count);
    return basis[vector / count * rows.points + rows.of_point(point)[vector % count]];
  }
};

// The matrix of a quadratic form: the distances or their squares.
struct FormCoefficients {
  std::int64_t squares;

  // A negative distance is taken as missing, unless it may be rounding error.
  [[nodiscard]] GPUSTATS_INLINE double of(double distance) const {
    if (distance < -1e-7) return kNotANumber<double>;
    return squares != 0 ? distance * distance : distance;
  }
};

// forms[v] = the sum over i > j of a(i, j) w[i] w[j], where w is vector v and a the coefficients.
// There may be fewer forms than vectors. A distance that is not finite makes every form so.
struct QuadraticFormsJob {
  static constexpr const char* kName = "quadratic_forms";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceSource distances;
  FormCoefficients coefficients;
  PermutedVectors vectors;
  OutputView<double> forms;
};
static_assert(has_abi_size<QuadraticFormsJob>(328));

// A `dist` in host memory, with `centre` subtracted from each distance.
struct CentredDistances {
  DistanceSource source;
  double centre;
};

// sums[b] = the sum over i > j of x(p[i], p[j]) y(i, j), where p is permutation b.
struct PermutedProductsJob {
  static constexpr const char* kName = "permuted_products";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  CentredDistances x;
  CentredDistances y;
  Permutations permutations;
  PermutationsByPoint inverses;
  OutputView<double> sums;
};
static_assert(has_abi_size<PermutedProductsJob>(624));

// The GPU takes each sum in this many independent parts, at most.
constexpr std::int64_t kPartsPerForm = 16;
constexpr std::int64_t kPartsPerProduct = 1024;

RunStats run_on_cpu(const QuadraticFormsJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const PermutedProductsJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
