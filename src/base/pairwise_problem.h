#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "base/tile.h"

namespace gpustats {

// An all-pairs computation. Element (i, j) of the result combines row i of `left` with row j of
// `right`, column by column, as in left %*% t(right). In a job, no dimension is 0.
struct PairwiseProblem {
  MatrixView left;
  MatrixView right;
  Layout layout;
  DType arithmetic;  // float32 or float64

  [[nodiscard]] std::int64_t inner_dim() const { return left.columns; }
  [[nodiscard]] TileShape shape() const {
    return {left.rows, right.rows, layout == Layout::packed};
  }
  // The rows that some columns of the result have. Unless it is dense, they start on the diagonal.
  [[nodiscard]] Range rows_of(Range columns) const {
    const std::int64_t first = layout == Layout::dense ? 0 : columns.first;
    return {first, left.rows - first};
  }
  // Those columns, as a result of their own.
  [[nodiscard]] PairwiseProblem for_columns(Range columns) const {
    const Range all{0, inner_dim()};
    return {left.block(rows_of(columns), all), right.block(columns, all), layout, arithmetic};
  }
};

}  // namespace gpustats
