#pragma once

#include <cmath>
#include <cstdint>

#include "base/numeric.h"
#include "base/portability.h"

namespace gpustats {

// An integer that orders as the doubles do, with -0 equal to 0 and every NaN last. Most GPUs
// compare integers many times faster than doubles.
GPUSTATS_INLINE std::int64_t sort_key(double value) {
  const auto bits = bit_cast<std::int64_t>(value);
  const std::int64_t abs_bits = bits & INT64_MAX;
  if (abs_bits > bit_cast<std::int64_t>(kInfinity)) return INT64_MAX;
  return bits < 0 ? -abs_bits : abs_bits;
}

// What the cells are that neighbours are picked from.
enum class Scores : std::int32_t { distances, correlations };

// A correlation is as near as it is strong. Whatever is no correlation is `missing`.
GPUSTATS_INLINE double as_distance(double score, Scores scores, double missing) {
  if (scores == Scores::distances) return score;
  const double size = std::fabs(score);
  return size <= 1 ? 1 - size : size < kInfinity ? 0 : missing;
}

struct Neighbour {
  double distance;
  double index;  // from 0

  // What fills a list at first: it comes after any real neighbour.
  GPUSTATS_INLINE static Neighbour sentinel(double missing) { return {missing, kInfinity}; }

  [[nodiscard]] GPUSTATS_INLINE bool before(const Neighbour& other) const {
    const std::int64_t own = sort_key(distance);
    const std::int64_t others = sort_key(other.distance);
    return own != others ? own < others
                         : bit_cast<std::int64_t>(index) < bit_cast<std::int64_t>(other.index);
  }
};

}  // namespace gpustats
