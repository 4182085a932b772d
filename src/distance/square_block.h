#pragma once

#include <algorithm>
#include <cstdint>

#include "base/tile.h"

// scan_rows(), in distance/cpu/ and distance/cuda/, gives the whole square matrix of distances in
// dense blocks, with zeros on the diagonal. Each row comes from left to right. So a sum over a row
// is taken in R's order, whatever the device, the threads and the memory. Each distance is computed
// once: a block below the diagonal is followed by its transpose.
namespace gpustats {

// A block of the square matrix. It is stored by column, and its indices are those of the matrix.
struct SquareBlock {
  Range rows;
  Range columns;
  const double* values;
  std::int64_t stride;

  // The block's part of a column of the matrix.
  [[nodiscard]] GPUSTATS_INLINE const double* column(std::int64_t j) const {
    return values + (j - columns.first) * stride;
  }
  // The rows below all of the block's columns. Their transpose is a block above the diagonal.
  [[nodiscard]] Range rows_below_columns() const {
    const std::int64_t first = std::max(rows.first, columns.end());
    return {first, std::max<std::int64_t>(rows.end() - first, 0)};
  }
};

// Element (i, j) of a tile of the lower triangle. A tile on the diagonal keeps only the elements
// below it, which here stand for those above it too.
GPUSTATS_INLINE double square_element(const TileShape& shape, const double* values, std::int64_t i,
                                      std::int64_t j) {
  if (i >= shape.top(j)) return values[shape.offset(i, j)];
  return i == j ? 0 : values[shape.offset(j, i)];
}

}  // namespace gpustats
