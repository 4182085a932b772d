#pragma once

#include <cfloat>
#include <cstdint>
#include <limits>

#include "base/numeric.h"
#include "base/portability.h"

// The rules of stats::hclust(), once for the CPU and the GPU; docs/algorithms.md explains them.
// A cluster lives in the slot of its first point, and a slot's row holds its distances to the
// slots after it.

namespace gpustats {

enum class LinkageMethod : std::int32_t {
  ward,
  single,
  complete,
  average,
  mcquitty,
  median,
  centroid,
  flexible,
  flexible_group
};

// Of a merge: the distance between its two clusters, and their sizes.
struct MergeInfo {
  double height;
  double first_size;
  double second_size;
};

struct Linkage {
  LinkageMethod method;
  std::int32_t squares;  // whether the rule applies to squared distances, as for ward.D2
  double beta;

  // A distance as the rule takes it. One that is not finite becomes -Inf, to be merged first.
  [[nodiscard]] GPUSTATS_INLINE double preprocess(double distance) const {
    const double taken = squares != 0 ? distance * distance : distance;
    return taken >= -DBL_MAX && taken <= DBL_MAX ? taken : -kInfinity;
  }

  // From a union to a cluster of size nk that was di and dj from its parts, in R's order of steps.
  [[nodiscard]] GPUSTATS_INLINE double distance(const MergeInfo& merged, double di, double dj,
                                                double nk) const {
    const double ni = merged.first_size;
    const double nj = merged.second_size;
    const double dij = merged.height;
    switch (method) {
      case LinkageMethod::ward:
        return ((ni + nk) * di + (nj + nk) * dj - nk * dij) / (ni + nj + nk);
      case LinkageMethod::single:
        return dj < di ? dj : di;
      case LinkageMethod::complete:
        return dj > di ? dj : di;
      case LinkageMethod::average:
        return (ni * di + nj * dj) / (ni + nj);
      case LinkageMethod::mcquitty:
        return (di + dj) / 2;
      case LinkageMethod::median:
        return ((di + dj) - dij / 2) / 2;
      case LinkageMethod::centroid:
        return (ni * di + nj * dj - ni * nj * dij / (ni + nj)) / (ni + nj);
      case LinkageMethod::flexible:
        return (1 - beta) * ((di + dj) / 2) + beta * dij;
      default:
        return (1 - beta) * ((ni * di + nj * dj) / (ni + nj)) + beta * dij;
    }
  }
};

// Two slots, the lower first, and the distance between them.
struct alignas(16) Link {
  static constexpr std::int32_t kNoSlot = std::numeric_limits<std::int32_t>::max();
  // As `second`: the nearest slot is yet to be looked for, and is no nearer than `distance`.
  static constexpr std::int32_t kUnknown = -1;

  double distance = kInfinity;
  std::int32_t first = kNoSlot;
  std::int32_t second = kNoSlot;

  [[nodiscard]] GPUSTATS_INLINE bool is_stale() const { return second == kUnknown; }
  [[nodiscard]] GPUSTATS_INLINE bool is_finite() const {
    return distance > -kInfinity && distance < kInfinity;
  }
  [[nodiscard]] GPUSTATS_INLINE bool before(const Link& other) const {
    if (distance != other.distance) return distance < other.distance;
    return first != other.first ? first < other.first : second < other.second;
  }
  GPUSTATS_INLINE void keep_min(const Link& other) {
    if (other.before(*this)) *this = other;
  }
};

// What one thread or block tells the others after each merge.
struct NearestLinks {
  Link nearest;    // in its own rows
  Link to_merged;  // in its part of the union's row
};

// The neighbour that R remembers for a slot, which among ties is not always the lowest. Where R
// would scan the row again, the slot only goes stale, and R's neighbour is then the lowest.
class alignas(16) Slot {
 public:
  // The slot of a cluster that has been merged into another.
  Slot() = default;
  // After a scan of the row, which found this link.
  GPUSTATS_INLINE explicit Slot(const Link& nearest)
      : distance_(nearest.distance), neighbour_(nearest.second), state_(State::lowest) {}

  [[nodiscard]] GPUSTATS_INLINE bool is_dead() const { return state_ == State::dead; }
  [[nodiscard]] GPUSTATS_INLINE Link link(std::int32_t self) const {
    return {distance_, self, neighbour_};
  }

  // For a slot before both parts of a merge. If the union's distance could tie with the least in
  // the row, R's neighbour may cease to be the lowest, so a stale row must be scanned beforehand.
  [[nodiscard]] GPUSTATS_INLINE bool needs_argmin_before(double to_merged, double to_first,
                                                         double to_second) const {
    return neighbour_ == Link::kUnknown && to_merged >= distance_ && to_merged < to_first &&
           to_merged <= to_second;
  }

  // For a slot before both parts of a merge.
  GPUSTATS_INLINE void update_before(const Link& merge, double to_merged) {
    const bool was_nearest = neighbour_ == merge.first || neighbour_ == merge.second;
    const bool ties = to_merged == distance_;
    if (to_merged < distance_ || (was_nearest && ties && state_ == State::lowest)) {
      *this = Slot(Link{to_merged, 0, merge.first});
    } else if (was_nearest) {
      neighbour_ = Link::kUnknown;
    } else if (ties && merge.first < neighbour_) {
      state_ = State::tied;
    }
  }

  // For a slot between the parts of a merge, whose row loses the second.
  GPUSTATS_INLINE void update_between(const Link& merge) {
    if (neighbour_ == merge.second) neighbour_ = Link::kUnknown;
  }

 private:
  enum class State : std::int32_t { lowest, tied, dead };

  double distance_ = kInfinity;
  std::int32_t neighbour_ = Link::kNoSlot;
  State state_ = State::dead;
};

// A Link as it goes to a sink.
struct Merge {
  double height;
  double first;
  double second;
};

GPUSTATS_INLINE Merge merge_of(const Link& link) {
  return {link.distance, static_cast<double>(link.first), static_cast<double>(link.second)};
}

}  // namespace gpustats
