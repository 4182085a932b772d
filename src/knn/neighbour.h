#pragma once

#include <cmath>
#include <cstdint>

#include "base/numeric.h"
#include "base/portability.h"

// An entry of a top-k list and the order of such entries, for both the CPU and the GPU.

namespace gpustats {

// An integer that orders as the doubles do, with -0 equal to 0 and every NaN last. Most GPUs
// compare integers many times faster than doubles.
GPUSTATS_INLINE std::int64_t sort_key(double value) {
  const auto bits = bit_cast<std::int64_t>(value);
  const auto infinity = bit_cast<std::int64_t>(kInfinity);
  if (bits >= 0 && bits <= infinity) return bits;
  const std::int64_t abs_bits = bits & INT64_MAX;
  return abs_bits > infinity ? INT64_MAX : -abs_bits;
}

// The kind of values that a top-k selection reads.
enum class Scores : std::int32_t { distances, correlations };

// The distance by which a score is ranked. For a correlation r it is 1 - |r|, at least 0, or
// `missing` if r is not finite.
GPUSTATS_INLINE double as_distance(double score, Scores scores, double missing) {
  if (scores == Scores::distances) return score;
  const double abs_r = std::fabs(score);
  return abs_r <= 1 ? 1 - abs_r : abs_r < kInfinity ? 0 : missing;
}

struct Neighbour {
  double distance;
  double index;  // from 0; a double, since a sink takes only doubles

  // The entry that fills an unused place in a list. It comes after every real neighbour.
  GPUSTATS_INLINE static Neighbour sentinel(double missing) { return {missing, kInfinity}; }

  // Orders by distance, with NA last, and then by index.
  [[nodiscard]] GPUSTATS_INLINE bool before(const Neighbour& other) const {
    const std::int64_t own = sort_key(distance);
    const std::int64_t others = sort_key(other.distance);
    return own != others ? own < others
                         : bit_cast<std::int64_t>(index) < bit_cast<std::int64_t>(other.index);
  }
};

}  // namespace gpustats
