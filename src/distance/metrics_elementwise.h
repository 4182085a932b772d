#pragma once

#include <cmath>

#include "base/portability.h"
#include "base/simd.h"
#include "distance/metric.h"
#include "distance/row_transforms.h"

// The metrics that take the rows untransformed, and drop the columns that a pair cannot use. In the
// formulas, a and b are the two rows' values in one column.

namespace gpustats {

// sum (a - b)^2
struct SquaredEuclidean : MetricDefaults {
  static constexpr const char* kName = "sqeuclidean";
  static constexpr int kCost = 3;
  static constexpr SinglePrecision kSingle = SinglePrecision::rounded;
  static constexpr IntegerSum kIntegerSum = IntegerSum::squared_diffs;
  static constexpr bool kHasPrefilter = true;

  static double min_reliable_sum(double diff, double columns) { return diff * diff * columns; }
  [[nodiscard]] GPUSTATS_INLINE double degree() const { return 2; }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    const V difference = a - b;
    sums[0] = plus_product(sums[0], difference, difference);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    return pair.scale_up(sums[0]);
  }
  GPUSTATS_INLINE static double prefilter_scale(double /*row_norm*/, int /*columns*/) { return 1; }
  GPUSTATS_INLINE static double squared_radius(double distance, int /*columns*/) {
    return distance;
  }
};

// sqrt(sum (a - b)^2)
struct Euclidean : SquaredEuclidean {
  static constexpr const char* kName = "euclidean";

  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    return std::sqrt(pair.scale_up(sums[0]));
  }
  GPUSTATS_INLINE static double squared_radius(double distance, int /*columns*/) {
    return distance * distance;
  }
};

// max |a - b|
struct Maximum : MetricDefaults {
  static constexpr const char* kName = "maximum";
  static constexpr int kCost = 2;
  static constexpr SinglePrecision kSingle = SinglePrecision::rounded;
  static constexpr IntegerSum kIntegerSum = IntegerSum::max_diff;

  static double min_reliable_sum(double diff, double /*columns*/) { return diff; }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    sums[0] = larger(sums[0], magnitude(a - b));
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& /*pair*/) const {
    return sums[0];
  }
};

// sum |a - b|
struct Manhattan : MetricDefaults {
  static constexpr const char* kName = "manhattan";
  static constexpr int kCost = 2;
  static constexpr SinglePrecision kSingle = SinglePrecision::rounded;
  static constexpr IntegerSum kIntegerSum = IntegerSum::diffs;

  static double min_reliable_sum(double diff, double columns) { return diff * columns; }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    sums[0] += magnitude(a - b);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    return pair.scale_up(sums[0]);
  }
};

// sum |a - b| / (|a| + |b|), where Inf / Inf is 1 and 0 / 0 drops the column
struct Canberra : MetricDefaults {
  static constexpr const char* kName = "canberra";
  static constexpr int kCost = 24;
  static constexpr bool kDropsFinite = true;

  template <class X>
  [[nodiscard]] GPUSTATS_INLINE auto usable(X a, X b) const {
    using V = decltype(a - b);
    const auto has_diff = is_number(a - b);
    const auto is_nonzero = magnitude(a) + magnitude(b) > splat<V>(kSmallestNormal<V>);
    return has_diff && is_nonzero;
  }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    const V term = magnitude(a - b) / (magnitude(a) + magnitude(b));
    sums[0] += is_number(term) ? term : splat<V>(1);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    return pair.scale_up(sums[0]);
  }
};

// (columns where just one is non-zero) / (columns where either is); infinities count as missing
struct Binary : MetricDefaults {
  static constexpr const char* kName = "binary";
  static constexpr int kCost = 6;
  static constexpr int kSums = 2;
  static constexpr SinglePrecision kSingle = SinglePrecision::never;
  static constexpr IntegerSum kIntegerSum = IntegerSum::presences;

  template <class X>
  [[nodiscard]] GPUSTATS_INLINE auto usable(X a, X b) const {
    return is_number(a * X{} + b * X{});
  }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    const V a_on = one_where<V>(a != V{});
    const V b_on = one_where<V>(b != V{});
    sums[0] += magnitude(a_on - b_on);
    sums[1] += larger(a_on, b_on);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& /*pair*/) const {
    return sums[1] == 0 ? 0 : sums[0] / sums[1];
  }
};

// (sum |a - b|^p)^(1 / p)
struct Minkowski : MetricDefaults {
  static constexpr const char* kName = "minkowski";
  static constexpr int kCost = 150;

  double p = 0;

  template <class Visit>
  static void with_power(Minkowski self, double p, Visit visit);
  [[nodiscard]] GPUSTATS_INLINE double degree() const { return p; }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    sums[0] += power(magnitude(a - b), static_cast<Lane<V>>(p));
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    const Real sum = pair.scale_up(sums[0]);
    return p == 1 ? sum : power(sum, static_cast<Real>(1 / p));
  }
};

// Minkowski's kernel for a whole p below 8. It finds the power by squaring and multiplying.
struct WholeMinkowski : Minkowski {
  static constexpr int kCost = 6;

  int exponent = 0;

  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    const V diff = magnitude(a - b);
    V term = diff;
    if (exponent >= 4) term *= term;
    if (exponent >= 6) term *= diff;
    if (exponent >= 2) term *= term;
    if (exponent >= 2 && exponent % 2 == 1) term *= diff;
    sums[0] += term;
  }
};

template <class Visit>
void Minkowski::with_power(Minkowski self, double p, Visit visit) {
  self.p = p;
  if (p >= 1 && p < 8 && p == std::floor(p)) {
    visit(WholeMinkowski{self, static_cast<int>(p)});
  } else {
    visit(self);
  }
}

// (columns that differ) / (usable columns); an infinity is a value like any other
struct Hamming : MetricDefaults {
  static constexpr const char* kName = "hamming";
  static constexpr int kCost = 4;
  static constexpr SinglePrecision kSingle = SinglePrecision::never;
  static constexpr IntegerSum kIntegerSum = IntegerSum::mismatches;

  template <class X>
  [[nodiscard]] GPUSTATS_INLINE auto usable(X a, X b) const {
    return is_number(magnitude(a) + magnitude(b));
  }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    sums[0] += one_where<V>(a != b);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    return sums[0] / (pair.columns - pair.dropped);
  }
};

// (sum min(|a - b|, 1)) / (usable columns). R/dist-gower.R encodes each type of column so that this
// is Gower's distance.
struct Gower : MetricDefaults {
  static constexpr const char* kName = "gower";
  static constexpr int kCost = 4;
  static constexpr SinglePrecision kSingle = SinglePrecision::never;

  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    const V diff = magnitude(a - b);
    sums[0] += diff < splat<V>(1) ? diff : splat<V>(1);
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    return sums[0] / (pair.columns - pair.dropped);
  }
};

// sum |a - b| / sum (a + b)
struct BrayCurtis : MetricDefaults {
  static constexpr const char* kName = "braycurtis";
  static constexpr int kCost = 5;
  static constexpr int kSums = 2;
  static constexpr RowTransform kRowTransform = RowTransform::check;
  static constexpr const char* kRequirement = kAbundanceRequirement;
  static constexpr const char* kDegenerateMessage =
      "all values are zero, so two of them have no distance";

  static RowStatus transform(Row& row, TaskGroup& /*tasks*/) { return check_abundances(row); }
  template <class V, class X>
  GPUSTATS_INLINE void add(V* sums, X a, X b) const {
    sums[0] += magnitude(a - b);
    sums[1] += a + b;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& /*pair*/) const {
    return sums[0] / sums[1];
  }
};

// 2 B / (1 + B) for the Bray-Curtis distance B, which is 1 - sum min(a, b) / sum max(a, b)
struct Jaccard : BrayCurtis {
  static constexpr const char* kName = "jaccard";

  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, const PairInfo<Real>& pair) const {
    const Real bray_curtis = BrayCurtis::finish(sums, pair);
    return 2 * bray_curtis / (1 + bray_curtis);
  }
};

}  // namespace gpustats
