#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/simd.h"

// A fold turns each row of the square matrix of distances into `outputs()` numbers, each by taking
// some of the row's elements from left to right. It is written once for both devices, and defines:
//   kName                        the name of its job
//   initial(output)              the number before any element
//   for_each_step(output, columns, visit)
//                                calls visit(j, step) for each column j that counts, in order,
//                                where step(so_far, distance) is the new number. Its arguments are
//                                doubles or SIMD vectors, with a row in each lane
//   steps_per_element()          the calls of `visit` for one column, over all outputs
//   with_arrays(points, copy)    itself, with each array replaced by copy(array, length)
namespace gpustats {

// The sum of a point's distances to the members of each cluster. With `has_extremes`, these outputs
// are followed by the largest such distance for each cluster, and then by the smallest.
struct ClusterFold {
  static constexpr const char* kName = "cluster_fold";
  // Cluster c has members[starts[c]] to members[starts[c + 1] - 1], in increasing order. There may
  // be several clusterings, one after another.
  const std::int32_t* starts;
  const std::int32_t* members;
  std::int32_t clusters;
  std::int32_t clusterings;
  std::int64_t has_extremes;

  enum Statistic { kSum, kLargest, kSmallest, kStatistics };

  [[nodiscard]] std::int64_t statistics() const { return has_extremes != 0 ? kStatistics : 1; }
  [[nodiscard]] std::int64_t outputs() const { return statistics() * clusters; }
  [[nodiscard]] std::int64_t steps_per_element() const { return statistics() * clusterings; }

  [[nodiscard]] GPUSTATS_INLINE double initial(std::int32_t output) const {
    const std::int32_t statistic = output / clusters;
    return statistic == kSum ? 0 : statistic == kLargest ? -kInfinity : kInfinity;
  }

  template <class Visit>
  GPUSTATS_INLINE void for_each_step(std::int32_t output, Range columns, Visit visit) const {
    const std::int32_t cluster = output % clusters;
    const std::int32_t first = first_member_from(cluster, columns.first);
    const std::int32_t end = first_member_from(cluster, columns.first + columns.count);
    const auto visit_members = [&](auto step) {
      GPUSTATS_OVERLAP_LOADS
      for (std::int32_t i = first; i < end; ++i) visit(members[i], step);
    };
    if (output / clusters == kSum) {
      visit_members([](auto sum, auto distance) { return sum + distance; });
    } else if (output / clusters == kLargest) {
      visit_members([](auto largest, auto distance) { return larger(largest, distance); });
    } else {
      visit_members([](auto smallest, auto distance) { return smaller(smallest, distance); });
    }
  }

  template <class Copy>
  [[nodiscard]] ClusterFold with_arrays(std::int64_t points, Copy copy) const {
    return {copy(starts, clusters + 1), copy(members, points * clusterings), clusters, clusterings,
            has_extremes};
  }

 private:
  // The position in `members` of the cluster's first that is `point` or later.
  [[nodiscard]] GPUSTATS_INLINE std::int32_t first_member_from(std::int32_t cluster,
                                                               std::int64_t point) const {
    std::int32_t low = starts[cluster];
    for (std::int32_t high = starts[cluster + 1]; low < high;) {
      const std::int32_t middle = low + (high - low) / 2;
      if (members[middle] < point) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

// The change in PAM's objective if the row's point h became a medoid in place of medoid `output`:
//   the sum over j of min(d(h, j), the distance of j from the other medoids) - nearest[j].
// If `second` is `nearest`, that is the change if h were added to the medoids.
struct SwapFold {
  static constexpr const char* kName = "swap_fold";
  const double* nearest;       // each point's distance from its medoid
  const double* second;        // and from the nearest other medoid
  const std::int32_t* medoid;  // the number of its medoid
  std::int64_t medoids;

  [[nodiscard]] std::int64_t outputs() const { return medoids; }
  [[nodiscard]] std::int64_t steps_per_element() const { return medoids; }
  [[nodiscard]] GPUSTATS_INLINE static double initial(std::int32_t /*output*/) { return 0; }

  template <class Visit>
  GPUSTATS_INLINE void for_each_step(std::int32_t output, Range columns, Visit visit) const {
    const auto end = static_cast<std::int32_t>(columns.first + columns.count);
    GPUSTATS_OVERLAP_LOADS
    for (auto j = static_cast<std::int32_t>(columns.first); j < end; ++j) {
      const double now = nearest[j];
      const double next = second[j];
      const double without = medoid[j] == output ? next : now;
      visit(j, [=](auto change, auto distance) {
        return change + (smaller(distance, splat<decltype(distance)>(without)) - now);
      });
    }
  }

  template <class Copy>
  [[nodiscard]] SwapFold with_arrays(std::int64_t points, Copy copy) const {
    return {copy(nearest, points), copy(second, points), copy(medoid, points), medoids};
  }
};

}  // namespace gpustats
