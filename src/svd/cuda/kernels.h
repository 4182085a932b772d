#pragma once

#include <cstdint>

#include "base/sparse.h"
#include "svd/standardise.h"

// The functors of the truncated SVD. Those with `lanes` give each line or segment of a sparse
// matrix that many consecutive indices, so that neighbouring threads read neighbouring memory.
namespace gpustats::cuda {

// Standardises each entry in place.
struct StandardiseEntries {
  SparseMatrix matrix;
  double* values;
  Standardisation rule;
  bool by_position;

  GPUSTATS_INLINE void operator()(std::int64_t entry) const {
    const std::int64_t variable =
        by_position ? matrix.indices[entry]
                    : first_at_least(matrix.starts, 0, matrix.lines, entry + 1) - 1;
    values[entry] = rule.of_entry(values[entry], variable);
  }
};

// A dense block of a matrix S + u t(v), whose lines are contiguous. It has under 2^32 elements.
struct ExpandedPanel {
  double* values;
  Range lines;
  Range positions;
};

// Writes u t(v), for each element of a panel.
struct FillPanel {
  ExpandedPanel panel;
  const double* by_line;
  const double* by_position;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto i = static_cast<std::uint32_t>(index);
    const auto length = static_cast<std::uint32_t>(panel.positions.count);
    panel.values[i] =
        by_line[panel.lines.first + i / length] * by_position[panel.positions.first + i % length];
  }
};

// Adds the entries of S to a panel.
struct AddEntries {
  ExpandedPanel panel;
  SparseMatrix matrix;
  std::int32_t lanes;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t line = index / lanes;
    const std::int32_t* starts = matrix.starts + panel.lines.first + line;
    const std::int64_t end = panel.positions.first + panel.positions.count;
    double* to = panel.values + line * panel.positions.count;
    std::int64_t entry = starts[0];
    if (panel.positions.first > 0)
      entry = first_at_least(matrix.indices, starts[0], starts[1], panel.positions.first);
    for (entry += index % lanes; entry < starts[1] && matrix.indices[entry] < end; entry += lanes) {
      to[matrix.indices[entry] - panel.positions.first] += matrix.values[entry];
    }
  }
};

// The first half of a product by the entries alone. Entries are cut into segments of equal length,
// and a line's part of a segment is a "piece", so that one long line does not hold up the rest.
// Piece number (line + segment) is unique, and rises with both.
struct SumPieces {
  static constexpr std::int64_t kSegment = 256;
  SparseMatrix matrix;
  const double* factor;  // stored by row, with `lanes` columns
  double* pieces;        // `lanes` sums for each
  std::int64_t entries;
  std::int64_t first_segment;
  std::int32_t lanes;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t segment = first_segment + index / lanes;
    const std::int64_t lane = index % lanes;
    std::int64_t entry = segment * kSegment;
    const std::int64_t last = entry + kSegment < entries ? entry + kSegment : entries;
    for (std::int64_t line = first_at_least(matrix.starts, 0, matrix.lines, entry + 1) - 1;
         entry < last; ++line) {
      const std::int64_t end = matrix.starts[line + 1] < last ? matrix.starts[line + 1] : last;
      double sum = 0;
      for (; entry < end; ++entry) {
        sum += matrix.values[entry] * factor[std::int64_t{matrix.indices[entry]} * lanes + lane];
      }
      pieces[(line + segment) * lanes + lane] = sum;
    }
  }
};

// The second half: adds up each line's pieces, and its term of rank one.
struct AddPieces {
  SparseMatrix matrix;
  const double* pieces;
  const double* u;
  const double* weights;  // t(v) %*% factor
  double* result;         // stored by column
  std::int32_t lanes;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t line = index / lanes;
    const std::int64_t lane = index % lanes;
    const std::int64_t first = matrix.starts[line];
    const std::int64_t end = matrix.starts[line + 1];
    double sum = 0;
    for (std::int64_t segment = first / SumPieces::kSegment;
         first < end && segment * SumPieces::kSegment < end; ++segment) {
      sum += pieces[(line + segment) * lanes + lane];
    }
    result[lane * matrix.lines + line] = sum + u[line] * weights[lane];
  }
};

}  // namespace gpustats::cuda
