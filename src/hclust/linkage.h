#pragma once

#include <cfloat>
#include <cstdint>
#include <limits>

#include "base/numeric.h"
#include "base/portability.h"

// The linkage formulas and the tie rules of stats::hclust(), written once for the CPU and the GPU.
// docs/dev/hclust.md explains them. A cluster is kept in the slot of its first point. A slot's row
// is its distances to the slots after it, which are contiguous in the packed triangle.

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

// The distance between the two clusters of a merge, and their sizes.
struct MergeInfo {
  double height;
  double first_size;
  double second_size;
};

struct Linkage {
  LinkageMethod method;
  std::int32_t squares;  // whether the method works on squared distances, as ward.D2 does
  double beta;           // the parameter of the two flexible methods

  // An input distance as the method takes it. One that is not finite becomes -Inf, so that it is
  // merged first, which ends the job.
  [[nodiscard]] GPUSTATS_INLINE double preprocess(double distance) const {
    const double taken = squares != 0 ? distance * distance : distance;
    return taken >= -DBL_MAX && taken <= DBL_MAX ? taken : -kInfinity;
  }

  // The Lance-Williams update: the distance from the merged cluster to a cluster of size nk, which
  // was di from its first part and dj from its second. The operations are in R's order.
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
  // The value of `second` in a stale link: the row has yet to be searched for its nearest slot, and
  // `distance` is only a lower bound.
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

// The minima that one CPU task or GPU block finds among its own slots after a merge.
struct NearestLinks {
  Link nearest;    // the nearest link in those slots' rows
  Link to_merged;  // the nearest of those slots in the merged cluster's row
};

// A slot's nearest neighbour as R remembers it, which among ties is not always the lowest slot.
// Where R would search the row again, and find the lowest, this slot only becomes stale.
class alignas(16) Slot {
 public:
  // The slot of a cluster that has been merged into another.
  Slot() = default;
  // A slot whose row argmin has just found `nearest`.
  GPUSTATS_INLINE explicit Slot(const Link& nearest)
      : distance_(nearest.distance), neighbour_(nearest.second), state_(State::lowest) {}

  [[nodiscard]] GPUSTATS_INLINE bool is_dead() const { return state_ == State::dead; }
  [[nodiscard]] GPUSTATS_INLINE Link link(std::int32_t self) const {
    return {distance_, self, neighbour_};
  }

  // Whether a stale row must be searched before a merge is applied to it. It must if the distance
  // to the merged cluster could tie with the row's minimum, since R's neighbour may then cease to
  // be the lowest. Only a slot before both parts of the merge may ask.
  [[nodiscard]] GPUSTATS_INLINE bool needs_argmin_before(double to_merged, double to_first,
                                                         double to_second) const {
    return neighbour_ == Link::kUnknown && to_merged >= distance_ && to_merged < to_first &&
           to_merged <= to_second;
  }

  // Applies a merge to a slot that comes before both of its parts.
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

  // Applies a merge to a slot after its first part. If the slot is before the second part, its row
  // loses that one.
  GPUSTATS_INLINE void update_between(const Link& merge) {
    if (neighbour_ == merge.second) neighbour_ = Link::kUnknown;
  }

 private:
  // `lowest`: the neighbour is the lowest slot at that distance. `tied`: a merged cluster in a
  // lower slot has come to tie with it.
  enum class State : std::int32_t { lowest, tied, dead };

  double distance_ = kInfinity;
  std::int32_t neighbour_ = Link::kNoSlot;
  State state_ = State::dead;
};

// A Link as three doubles, which is how it goes to a sink.
struct Merge {
  double height;
  double first;
  double second;
};

GPUSTATS_INLINE Merge merge_of(const Link& link) {
  return {link.distance, static_cast<double>(link.first), static_cast<double>(link.second)};
}

}  // namespace gpustats
