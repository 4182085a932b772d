#pragma once

#include <cmath>
#include <cstdint>

#include "base/numeric.h"
#include "base/portability.h"

namespace gpustats {

// Doubles that are not negative order as their bits do, and by those NA comes after infinity.
GPUSTATS_INLINE std::uint64_t sort_key(double value) { return bit_cast<std::uint64_t>(value); }

// What the cells are that neighbours are picked from.
enum class Scores : std::int32_t { distances, correlations };

// A correlation is as near as it is strong. Whatever is no correlation is `missing`.
GPUSTATS_INLINE double as_distance(double score, Scores scores, double missing) {
  if (scores == Scores::distances) return score;
  const double size = std::fabs(score);
  return size <= 1 ? 1 - size : size < kInfinity ? 0 : missing;
}

GPUSTATS_INLINE bool reaches(double correlation, double threshold) {
  return std::fabs(correlation) >= threshold && std::fabs(correlation) < kInfinity;
}

struct Neighbour {
  double distance;
  double index;  // from 0

  // What fills a list at first: it comes after any real neighbour.
  GPUSTATS_INLINE static Neighbour sentinel(double missing) { return {missing, kInfinity}; }

  [[nodiscard]] GPUSTATS_INLINE bool before(const Neighbour& other) const {
    const std::uint64_t own = sort_key(distance);
    const std::uint64_t others = sort_key(other.distance);
    return own != others ? own < others : sort_key(index) < sort_key(other.index);
  }
};

}  // namespace gpustats
