#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "base/float_pair.h"  // The metrics must see its magnitude().
#include "base/portability.h"
#include "base/simd.h"

// What a metric is, once for the CPU and the GPU. To match R bit for bit, a backend feeds the
// columns to add() from left to right and never fuses a multiply with an add.

namespace gpustats {

// What finish() knows of a pair beside its sums.
template <class Real>
struct PairInfo {
  Real columns;
  Real dropped;       // the columns that were not usable
  Real row_norms[2];  // of each row, if the metric has them

  // A sum over some columns, scaled up to all. R divides by the rounded share; so must we.
  [[nodiscard]] GPUSTATS_INLINE Real scale_up(Real sum) const {
    return dropped == 0 ? sum : sum / ((columns - dropped) / columns);
  }
};

class TaskGroup;
using Row = std::vector<double>;
enum class RowStatus { ok, missing, degenerate, invalid };
enum class RowTransform { none, check, rewrite };

// What a metric's sums are, where integer arithmetic can find them.
enum class IntegerSum { none, squared_diffs, diffs, max_diff, mismatches, presences };

// What single precision does to the data. A pair of floats keeps the digits of any difference.
enum class SinglePrecision {
  never,
  paired,   // on the CPU, where doubles cost less than pairs, it is not used
  rounded,  // to one float, but pairs of rows whose first sum is under min_reliable_sum() are
            // redone
};

// What a metric has unless it says otherwise. It must give kName, kCost, add() and finish().
//   kCost     rough arithmetic instructions a column, for sizing launches and choosing a device
//   add()     takes one column of a pair into the running sums. X is V, or FloatPair for float
//   finish()  turns the sums into a distance, which is not negative; NaN becomes NA
struct MetricDefaults {
  // Another metric with the same arithmetic, whose compiled code this one shares.
  using Kernel = void;
  static constexpr int kSums = 1;
  static constexpr SinglePrecision kSingle = SinglePrecision::paired;
  static constexpr IntegerSum kIntegerSum = IntegerSum::none;
  // Whether usable() is asked at all, and whether it has to be asked even of finite values.
  static constexpr bool kDropsColumns = true;
  static constexpr bool kDropsFinite = false;

  // Each row goes through transform() first, unless this is `none`. A rewritten row that is not
  // `ok` becomes all NaN. The two texts end sentences for the user, about the other verdicts.
  static constexpr RowTransform kRowTransform = RowTransform::none;
  static constexpr const char* kRequirement = "";        // "The rows must hold ..."
  static constexpr const char* kDegenerateMessage = "";  // "In these rows ..."
  // The number of columns that the data must have, or 0 for any.
  static constexpr int kColumns = 0;
  // 1 if transform() appends a summary of the row. That column goes to finish(), not to add().
  static constexpr int kRowNorms = 0;
  static RowStatus transform(Row& /*row*/, TaskGroup& /*tasks*/) { return RowStatus::ok; }

  // Whether the distance rises with the Euclidean one between the rows, each multiplied by its
  // prefilter_scale(). knn/prefilter_bound.h then needs that, and squared_radius().
  static constexpr bool kHasPrefilter = false;

  // A metric with a parameter hides this, to choose its kernel and set that up.
  template <class Self, class Visit>
  static void with_power(Self self, double /*p*/, Visit visit) {
    visit(self);
  }

  // NA, NaN and Inf - Inf drop the column.
  template <class X>
  [[nodiscard]] GPUSTATS_INLINE auto usable(X a, X b) const {
    return is_number(a - b);
  }

  // The highest power to which a difference is raised, which sets the range that floats can hold.
  [[nodiscard]] GPUSTATS_INLINE double degree() const { return 1; }
};

template <class Metric>
using KernelOf =
    std::conditional_t<std::is_void_v<typename Metric::Kernel>, Metric, typename Metric::Kernel>;

// Rounding to floats moves a difference by 2^-23 of the largest value, which is 2^-16 of this gap.
// A metric's min_reliable_sum(gap, columns) is that of two rows that are so far apart in each
// column.
constexpr double kMinReliableDiff = 0x1p-7;

// add() for a column that may be unusable, which is then counted in `dropped`.
template <class Metric, class V, class Count, class X>
GPUSTATS_INLINE void add_if_usable(const Metric& metric, V* sums, Count& dropped, X a, X b) {
  if constexpr (!Metric::kDropsColumns) {
    metric.add(sums, a, b);
  } else if constexpr (std::is_floating_point_v<V>) {
    if (metric.usable(a, b)) {
      metric.add(sums, a, b);
    } else {
      ++dropped;
    }
  } else {
    const auto usable = metric.usable(a, b);
    V added[Metric::kSums];
    for (int i = 0; i < Metric::kSums; ++i) added[i] = sums[i];
    metric.add(added, a, b);
    for (int i = 0; i < Metric::kSums; ++i) sums[i] = usable ? added[i] : sums[i];
    dropped = usable ? dropped : dropped + splat<V>(1);
  }
}

template <class Metric, class Real>
GPUSTATS_INLINE double distance_from(const Metric& metric, const Real* sums,
                                     const PairInfo<Real>& pair, double missing) {
  if (pair.dropped == pair.columns) return missing;
  const double distance = metric.finish(sums, pair);
  return is_number(distance) ? distance : missing;
}

// One distance, between two rows of `length` adjacent values, a summary included.
template <class Metric>
GPUSTATS_INLINE double distance_between(const Metric& metric, const double* a, const double* b,
                                        int length, double missing) {
  const int columns = length - Metric::kRowNorms;
  double sums[Metric::kSums] = {};
  PairInfo<double> pair{static_cast<double>(columns), 0, {a[length - 1], b[length - 1]}};
  for (int k = 0; k < columns; ++k) add_if_usable(metric, sums, pair.dropped, a[k], b[k]);
  return distance_from(metric, sums, pair, missing);
}

}  // namespace gpustats
