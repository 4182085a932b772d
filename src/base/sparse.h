#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/chunks.h"
#include "base/matrix_view.h"

// Compressed sparse matrices, and the two ways to read a view of one: its stored entries, or a
// block of it expanded to a dense matrix. docs/dev/sparse.md says which code takes which.
namespace gpustats {

// A matrix in CSC form, or with Order::by_row in CSR form, that it does not own. A "line" is one of
// the compressed columns or rows, and a "position" is an index along it.
struct SparseMatrix {
  const std::int32_t* starts;   // line i has the entries from starts[i] up to starts[i + 1]
  const std::int32_t* indices;  // each entry's position, rising within a line
  const double* values;
  std::int32_t lines;
  std::int32_t positions;
  Order order;

  // The remaining fields are optional. They describe a matrix whose lines have been transformed,
  // without storing the values that the transform gives to the zeros.
  //
  // The rows of `map`. If this is above 0, each line stands for the vector of that length
  // map %*% c(line - origins, 1), where `origins` are subtracted only from stored entries.
  std::int32_t map_rows = 0;
  const double* map = nullptr;
  const double* origins = nullptr;
  // For each line, the value of the elements that are not stored.
  const double* fills = nullptr;
  // For each line, one more element after its last position.
  const double* norms = nullptr;

  [[nodiscard]] std::int64_t entries() const { return starts[lines]; }
};

// std::lower_bound() for device code: the first of the entries from `first` up to `end` whose index
// is at least `position`, or else `end`.
GPUSTATS_INLINE std::int32_t first_at_least(const std::int32_t* indices, std::int32_t first,
                                            std::int32_t end, std::int64_t position) {
  while (first < end) {
    const std::int32_t middle = first + (end - first) / 2;
    const bool before = indices[middle] < position;
    first = before ? middle + 1 : first;
    end = before ? end : middle;
  }
  return first;
}

// A view of a whole sparse matrix, which must outlive it.
inline MatrixView sparse_view(const SparseMatrix& matrix, MemorySpace space = MemorySpace::host) {
  const std::int64_t length =
      matrix.map_rows > 0 ? matrix.map_rows : matrix.positions + (matrix.norms == nullptr ? 0 : 1);
  const bool by_row = matrix.order == Order::by_row;
  const std::int64_t rows = by_row ? matrix.lines : length;
  const std::int64_t columns = by_row ? length : matrix.lines;
  return {nullptr, rows, columns, 0, DType::float64, Order::by_column, space, &matrix};
}

// A sparse view, in terms of its matrix's lines and positions.
struct SparseBlock {
  explicit SparseBlock(const MatrixView& view)
      : matrix(*view.sparse),
        lines_are_rows(view.by_row() != (matrix.order == Order::by_row)),
        lines(lines_are_rows ? Range{view.first_row, view.rows}
                             : Range{view.first_column, view.columns}),
        positions(lines_are_rows ? Range{view.first_column, view.columns}
                                 : Range{view.first_row, view.rows}) {}

  // The entries of the block's i-th line that lie within it.
  [[nodiscard]] Range entries(std::int64_t i) const {
    const std::int32_t* first = matrix.indices + matrix.starts[lines.first + i];
    const std::int32_t* end = matrix.indices + matrix.starts[lines.first + i + 1];
    if (positions.first > 0) first = std::lower_bound(first, end, positions.first);
    if (positions.end() < matrix.positions) end = std::lower_bound(first, end, positions.end());
    return {first - matrix.indices, end - first};
  }
  // An entry's position within the block.
  [[nodiscard]] std::int64_t position(std::int64_t entry) const {
    return matrix.indices[entry] - positions.first;
  }

  const SparseMatrix& matrix;
  bool lines_are_rows;
  Range lines;
  Range positions;
};

// Whether a view is sparse, and every element that it does not store is zero.
inline bool has_implicit_zeros(const MatrixView& x) {
  return x.is_sparse() && x.sparse->fills == nullptr && x.sparse->norms == nullptr &&
         x.sparse->map == nullptr;
}

// Calls `visit(value, row, column)` for the stored entries of a sparse host view, or for the
// elements of a dense one that are not zero. Each row's and each column's come in rising order.
template <class Visit>
void for_each_entry(const MatrixView& x, Visit visit) {
  if (!x.is_sparse()) {
    return with_values(x, [&](const auto* values) {
      for (std::int64_t line = 0; line < x.major_size(); ++line, values += x.stride) {
        for (std::int64_t i = 0; i < x.minor_size(); ++i) {
          if (values[i] == 0) continue;
          visit(to_real<double>(values[i]), x.by_row() ? line : i, x.by_row() ? i : line);
        }
      }
    });
  }
  const SparseBlock block(x);
  for (std::int64_t line = 0; line < block.lines.count; ++line) {
    const Range entries = block.entries(line);
    for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
      const std::int64_t i = block.position(entry);
      visit(block.matrix.values[entry], block.lines_are_rows ? line : i,
            block.lines_are_rows ? i : line);
    }
  }
}

// Writes the block's part of one line of a matrix that has a `map`, with the values `step` apart.
inline void expand_mapped_line(const SparseBlock& block, std::int64_t line, double* to,
                               std::int64_t step) {
  const SparseMatrix& matrix = block.matrix;
  const auto map_column = [&](std::int64_t position) {
    return matrix.map + position * matrix.map_rows + block.positions.first;
  };
  for (std::int64_t i = 0; i < block.positions.count; ++i) {
    to[i * step] = map_column(matrix.positions)[i];
  }
  for (std::int64_t entry = matrix.starts[line]; entry < matrix.starts[line + 1]; ++entry) {
    const std::int32_t position = matrix.indices[entry];
    const double stored = matrix.values[entry];
    const double value =
        std::isfinite(stored) ? stored - matrix.origins[position] : kNotANumber<double>;
    const double* weights = map_column(position);
    for (std::int64_t i = 0; i < block.positions.count; ++i) to[i * step] += value * weights[i];
  }
}

// expand() for a view of a data frame.
inline MatrixView expand_frame(const MatrixView& x, double* to) {
  const MatrixView own = x.by_row() ? x.transposed() : x;
  const double* const* columns = static_cast<const double* const*>(own.data) + own.first_column;
  for (std::int64_t j = 0; j < own.columns; ++j) {
    std::copy_n(columns[j] + own.first_row, own.rows, to + j * own.rows);
  }
  return {to, x.rows, x.columns, x.minor_size(), DType::float64, x.order, MemorySpace::host};
}

// Writes the elements of a host view that is not strided to contiguous memory, in the view's order,
// and returns a view of that.
inline MatrixView expand(const MatrixView& x, double* to) {
  if (x.is_frame()) return expand_frame(x, to);
  const SparseBlock block(x);
  const SparseMatrix& matrix = block.matrix;
  const bool lines_are_contiguous = matrix.order == Order::by_column;
  const std::int64_t line_step = lines_are_contiguous ? block.positions.count : 1;
  const std::int64_t step = lines_are_contiguous ? 1 : block.lines.count;
  if (matrix.fills == nullptr) {
    std::fill_n(to, x.rows * x.columns, 0.0);
  } else {
    const double* fills = matrix.fills + block.lines.first;
    for (std::int64_t i = 0; i < x.major_size(); ++i) {
      if (lines_are_contiguous) std::fill_n(to + i * line_step, line_step, fills[i]);
      if (!lines_are_contiguous) std::copy_n(fills, step, to + i * step);
    }
  }
  const bool has_norms = matrix.norms != nullptr && block.positions.end() > matrix.positions;
  for (std::int64_t i = 0; i < block.lines.count; ++i) {
    double* line = to + i * line_step;
    if (matrix.map != nullptr) {
      expand_mapped_line(block, block.lines.first + i, line, step);
      continue;
    }
    const Range entries = block.entries(i);
    for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
      line[block.position(entry) * step] = matrix.values[entry];
    }
    if (has_norms) line[(block.positions.count - 1) * step] = matrix.norms[block.lines.first + i];
  }
  return {to, x.rows, x.columns, x.minor_size(), DType::float64, x.order, MemorySpace::host};
}

// The view itself if it is strided, and otherwise its expansion in `buffer`.
inline MatrixView as_dense(const MatrixView& x, std::vector<double>& buffer) {
  if (x.is_strided()) return x;
  buffer.resize(x.rows * x.columns);
  return expand(x, buffer.data());
}

// One element of a host view of any kind.
inline double value_at(const MatrixView& host, std::int64_t row, std::int64_t column) {
  double expanded = 0;
  const MatrixView element = host.block({row, 1}, {column, 1});
  return with_values(element.is_strided() ? element : expand(element, &expanded),
                     [](const auto* value) { return to_real<double>(*value); });
}

// Chunks2d for a view that is not empty. A sparse one gets chunks that are long both ways, since
// expanding a chunk takes a binary search in each of its lines.
inline Chunks2d chunks_of(const MatrixView& x, std::int64_t target_size, std::int64_t max_size) {
  if (!x.is_sparse()) return {x.rows, x.columns, target_size, max_size};
  constexpr std::int64_t kWidth = 256;
  const std::int64_t height = std::min(x.rows, target_size / std::min(x.columns, kWidth));
  return {Chunks(x.rows, height), Chunks(x.columns, target_size / height)};
}

}  // namespace gpustats
