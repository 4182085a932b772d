#pragma once

#include <cstdint>
#include <cstring>

#include "core/arithmetic.h"
#include "core/portability.h"

namespace gpustats {

// Doubles that are not negative order as their bits do, and by those NA comes after infinity.
GPUSTATS_INLINE std::uint64_t order_of(double value) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(bits));  // Device code has no std::memcpy.
  return bits;
}

struct Neighbour {
  double distance;
  double index;  // from 0

  // What fills a list at first: it comes after any real neighbour.
  GPUSTATS_INLINE static Neighbour nobody(double missing) { return {missing, kInfinity}; }

  [[nodiscard]] GPUSTATS_INLINE bool before(const Neighbour& other) const {
    const std::uint64_t own = order_of(distance);
    const std::uint64_t others = order_of(other.distance);
    return own != others ? own < others : order_of(index) < order_of(other.index);
  }
};

}  // namespace gpustats
