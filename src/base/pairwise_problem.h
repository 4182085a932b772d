#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "base/tile.h"

namespace gpustats {

// An all-pairs computation. Element (i, j) of the result combines row i of `left` with row j of
// `right`, column by column, as in left %*% t(right). These two matrices are the operands, and
// their columns are the inner dimension. No dimension may be 0 in a problem that is part of a job.
struct PairwiseProblem {
  MatrixView left;
  MatrixView right;
  Layout layout;
  // float32 or float64. The GPU's distance code replaces it with the type in which it stores the
  // operands.
  DType arithmetic;

  [[nodiscard]] std::int64_t inner_dim() const { return left.columns; }
  [[nodiscard]] TileShape shape() const {
    return {left.rows, right.rows, layout == Layout::packed};
  }
  // The rows to compute for these columns of the result. Unless the layout is dense, they start on
  // the diagonal.
  [[nodiscard]] Range rows_of(Range columns) const {
    const std::int64_t first = layout == Layout::dense ? 0 : columns.first;
    return {first, left.rows - first};
  }
  // The subproblem that computes only these columns of the result, and their rows_of().
  [[nodiscard]] PairwiseProblem for_columns(Range columns) const {
    const Range all{0, inner_dim()};
    return {left.block(rows_of(columns), all), right.block(columns, all), layout, arithmetic};
  }
};

}  // namespace gpustats
