#pragma once

#include <cmath>

#include "core/lanes.h"
#include "core/metric.h"
#include "core/portability.h"
#include "core/rows.h"

// The metrics that take the data as they are, and leave out a pair's unusable columns.

namespace gpustats {

// sum (a - b)^2
struct SquaredEuclidean : MetricDefaults {
  static constexpr const char* kName = "sqeuclidean";
  static constexpr int kCost = 3;
  static constexpr bool kEmbeds = true;

  [[nodiscard]] GPUSTATS_INLINE double degree() const { return 2; }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V difference = a - b;
    sums[0] += difference * difference;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    return pair.scale_up(sums[0]);
  }
  GPUSTATS_INLINE static double embedding_scale(double /*summary*/, int /*columns*/) { return 1; }
  GPUSTATS_INLINE static double squared_reach(double distance, int /*columns*/) { return distance; }
};

// sqrt(sum (a - b)^2)
struct Euclidean : SquaredEuclidean {
  static constexpr const char* kName = "euclidean";

  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    return std::sqrt(pair.scale_up(sums[0]));
  }
  GPUSTATS_INLINE static double squared_reach(double distance, int /*columns*/) {
    return distance * distance;
  }
};

// max |a - b|
struct Maximum : MetricDefaults {
  static constexpr const char* kName = "maximum";
  static constexpr int kCost = 3;

  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V gap = magnitude(a - b);
    sums[0] = sums[0] > gap ? sums[0] : gap;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& /*pair*/) const {
    return sums[0];
  }
};

// sum |a - b|
struct Manhattan : MetricDefaults {
  static constexpr const char* kName = "manhattan";
  static constexpr int kCost = 3;

  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    sums[0] += magnitude(a - b);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    return pair.scale_up(sums[0]);
  }
};

// sum |a - b| / (|a| + |b|), where Inf / Inf is 1 and 0 / 0 drops the column
struct Canberra : MetricDefaults {
  static constexpr const char* kName = "canberra";
  static constexpr int kCost = 24;
  static constexpr bool kDropsFinite = true;

  template <class V>
  [[nodiscard]] GPUSTATS_INLINE auto usable(V a, V b) const {
    return is_number(a - b) && magnitude(a) + magnitude(b) > splat<V>(kSmallestNormal<V>);
  }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V gap = magnitude(a - b);
    const V size = magnitude(a) + magnitude(b);
    sums[0] += gap == size ? splat<V>(1) : gap / size;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    return pair.scale_up(sums[0]);
  }
};

// (columns where just one is non-zero) / (columns where either is); infinities count as missing
struct Binary : MetricDefaults {
  static constexpr const char* kName = "binary";
  static constexpr int kCost = 6;
  static constexpr int kSums = 2;

  template <class V>
  [[nodiscard]] GPUSTATS_INLINE auto usable(V a, V b) const {
    return is_number(a * V{} + b * V{});
  }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V a_on = one_where<V>(a != V{});
    const V b_on = one_where<V>(b != V{});
    sums[0] += magnitude(a_on - b_on);
    sums[1] += a_on > b_on ? a_on : b_on;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& /*pair*/) const {
    return sums[1] == 0 ? 0 : sums[0] / sums[1];
  }
};

// (sum |a - b|^p)^(1 / p)
struct Minkowski : MetricDefaults {
  static constexpr const char* kName = "minkowski";
  static constexpr int kCost = 150;

  double p = 0;
  int factors = 0;  // p where it is small and whole, and multiplying beats pow(); else 0

  GPUSTATS_INLINE void set_power(double exponent) {
    p = exponent;
    factors = p >= 1 && p <= 8 && p == std::floor(p) ? static_cast<int>(p) : 0;
  }
  [[nodiscard]] GPUSTATS_INLINE double degree() const { return p; }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V gap = magnitude(a - b);
    V term = factors == 0 ? power(gap, static_cast<Lane<V>>(p)) : gap;
    for (int i = 1; i < factors; ++i) term *= gap;
    sums[0] += term;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    const Real sum = pair.scale_up(sums[0]);
    return factors == 1 ? sum : power(sum, static_cast<Real>(1 / p));
  }
};

// (columns that differ) / (usable columns); an infinity is a value like any other
struct Hamming : MetricDefaults {
  static constexpr const char* kName = "hamming";
  static constexpr int kCost = 4;

  template <class V>
  [[nodiscard]] GPUSTATS_INLINE auto usable(V a, V b) const {
    return is_number(magnitude(a) + magnitude(b));
  }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    sums[0] += one_where<V>(a != b);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    return sums[0] / (pair.columns - pair.dropped);
  }
};

// sum |a - b| / sum (a + b)
struct BrayCurtis : MetricDefaults {
  static constexpr const char* kName = "braycurtis";
  static constexpr int kCost = 5;
  static constexpr int kSums = 2;
  static constexpr Preparation kPreparation = Preparation::check;
  static constexpr const char* kRule = kAbundanceRule;
  static constexpr const char* kDegeneracy = "all values are zero, so two of them have no distance";

  static RowVerdict prepare(Row& row) { return check_abundances(row); }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    sums[0] += magnitude(a - b);
    sums[1] += a + b;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& /*pair*/) const {
    return sums[0] / sums[1];
  }
};

// 2 B / (1 + B) for the Bray-Curtis distance B, which is 1 - sum min(a, b) / sum max(a, b)
struct Jaccard : BrayCurtis {
  static constexpr const char* kName = "jaccard";

  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairFacts<Real>& pair) const {
    const Real bray_curtis = BrayCurtis::finish(sums, pair);
    return 2 * bray_curtis / (1 + bray_curtis);
  }
};

}  // namespace gpustats
