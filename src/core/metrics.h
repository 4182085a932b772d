#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/lanes.h"
#include "core/portability.h"

// Every metric, once for the CPU and the GPU. To match stats::dist() bit for bit, a backend feeds
// the columns to add() from left to right and never fuses a multiply with an add.

namespace gpustats {

// What a metric has unless it says otherwise. It must give kName, kCost, add() and finish().
//   kCost     rough arithmetic instructions a column, for sizing launches and choosing a device
//   add()     takes one column of a pair into the running sums
//   finish()  turns the sums into a distance; `share` is the share of columns that were usable
struct MetricDefaults {
  static constexpr int kSums = 1;
  // Whether usable() can fail on finite values, so that it has to be asked even of clean data.
  static constexpr bool kDropsFinite = false;

  double p;  // the user's argument, which most metrics ignore

  // NA, NaN and Inf - Inf drop the column.
  template <class V>
  [[nodiscard]] GPUSTATS_INLINE auto usable(V a, V b) const {
    return is_number(a - b);
  }

  // The highest power to which a difference is raised, which sets the range that floats can hold.
  [[nodiscard]] GPUSTATS_INLINE double degree() const { return 1; }
};

// A sum over some columns, scaled up to all. R divides by the rounded share; so must we.
template <class Real>
GPUSTATS_INLINE Real scale_up(Real sum, Real share) {
  return share == 1 ? sum : sum / share;
}

// sqrt(sum (a - b)^2)
struct Euclidean : MetricDefaults {
  static constexpr const char* kName = "euclidean";
  static constexpr int kCost = 3;

  [[nodiscard]] GPUSTATS_INLINE double degree() const { return 2; }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V difference = a - b;
    sums[0] += difference * difference;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, Real share) const {
    return std::sqrt(scale_up(sums[0], share));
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
  GPUSTATS_INLINE Real finish(const Real* sums, Real /*share*/) const {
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
  GPUSTATS_INLINE Real finish(const Real* sums, Real share) const {
    return scale_up(sums[0], share);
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
  GPUSTATS_INLINE Real finish(const Real* sums, Real share) const {
    return scale_up(sums[0], share);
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
  GPUSTATS_INLINE Real finish(const Real* sums, Real /*share*/) const {
    return sums[1] == 0 ? 0 : sums[0] / sums[1];
  }
};

// (sum |a - b|^p)^(1 / p)
struct Minkowski : MetricDefaults {
  static constexpr const char* kName = "minkowski";
  static constexpr int kCost = 150;

  // p where it is small and whole, and multiplying beats pow(); else 0.
  int factors = p >= 1 && p <= 8 && p == std::floor(p) ? static_cast<int>(p) : 0;

  [[nodiscard]] GPUSTATS_INLINE double degree() const { return p; }
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V gap = magnitude(a - b);
    V term = factors == 0 ? power(gap, static_cast<Lane<V>>(p)) : gap;
    for (int i = 1; i < factors; ++i) term *= gap;
    sums[0] += term;
  }
  template <class Real>
  GPUSTATS_INLINE Real finish(const Real* sums, Real share) const {
    const Real sum = scale_up(sums[0], share);
    return factors == 1 ? sum : power(sum, static_cast<Real>(1 / p));
  }
};

template <class... Metric>
struct MetricTable {
  template <class Visit>
  static void for_each(double p, Visit visit) {
    (visit(Metric{{p}}), ...);
  }

  template <class Visit>
  static void with(std::string_view name, double p, Visit visit) {
    const bool found = ((name == Metric::kName && (visit(Metric{{p}}), true)) || ...);
    if (!found) throw Error(Failure::argument, "Unknown metric " + std::string(name) + ".");
  }
};

using Metrics = MetricTable<Euclidean, Maximum, Manhattan, Canberra, Binary, Minkowski>;

// add() for a column that may be unusable, which is then counted in `dropped`.
template <class Metric, class V>
GPUSTATS_INLINE void add_if_usable(const Metric& metric, V* sums, V& dropped, V a, V b) {
  const auto usable = metric.usable(a, b);
  V added[Metric::kSums];
  for (int i = 0; i < Metric::kSums; ++i) added[i] = sums[i];
  metric.add(added, a, b);
  for (int i = 0; i < Metric::kSums; ++i) sums[i] = usable ? added[i] : sums[i];
  dropped = usable ? dropped : dropped + splat<V>(1);
}

template <class Metric, class Real>
GPUSTATS_INLINE double distance_from(const Metric& metric, const Real* sums, Real dropped,
                                     Real columns, double missing) {
  if (dropped == columns) return missing;
  return metric.finish(sums, dropped == 0 ? Real{1} : (columns - dropped) / columns);
}

}  // namespace gpustats
