#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "base/portability.h"

namespace gpustats {

// A view of `count` permutations of 1 to `size`, one after another, as in an R matrix's columns.
struct Permutations {
  const std::int32_t* values;
  std::int64_t size;
  std::int64_t count;

  [[nodiscard]] GPUSTATS_INLINE const std::int32_t* at(std::int64_t permutation) const {
    return values + permutation * size;
  }
  [[nodiscard]] Permutations some(Range range) const {
    return {at(range.first), size, range.count};
  }
};

}  // namespace gpustats
