#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/sparse.h"
#include "runtime/task_group.h"

// Puts the entries of a host matrix in CSC form, or through a transposed view in CSR form. The
// entries are those of for_each_entry(), so the matrix may be dense, and any `fills` are ignored.
namespace gpustats {

// Cuts the lines that these `starts` describe into ranges of about `entries` entries. An empty line
// counts as one, and no line is split.
template <class Start>
std::vector<Range> cut_lines(const Start* starts, std::int64_t lines, std::int64_t entries) {
  std::vector<Range> ranges;
  for (std::int64_t first = 0, end = 0; first < lines; first = end) {
    while (end < lines && starts[end] - starts[first] + (end - first) < entries) ++end;
    ranges.push_back({first, end - first});
  }
  return ranges;
}

inline std::vector<Range> cut_lines(const SparseBlock& block, std::int64_t entries) {
  return cut_lines(block.matrix.starts + block.lines.first, block.lines.count, entries);
}

// Compresses `transformed`, a function of each element of the block's i-th line, in the pattern of
// that line. Writes the entries to their places in `values`, and returns the line's fill.
inline double compress_line(const SparseBlock& block, std::int64_t i, const double* transformed,
                            double* values) {
  const Range entries = block.entries(i);
  std::int64_t first_zero = 0;
  for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
    values[entry] = transformed[block.position(entry)];
    if (block.position(entry) == first_zero) ++first_zero;
  }
  return first_zero < block.positions.count ? transformed[first_zero] : 0;
}

// The `starts` of the CSC form: the number of entries before each column, and then their total.
std::vector<std::int64_t> column_starts(const MatrixView& x, TaskGroup& tasks);

// Writes the entries of the CSC form, given its column_starts().
void write_columns(const MatrixView& x, const std::vector<std::int64_t>& starts,
                   std::int32_t* indices, double* values, TaskGroup& tasks);

// Memory for the CSC form of one block after another.
class ColumnBuffer {
 public:
  // A sparse view of the same entries whose lines are its columns: `x` itself if it is one, or else
  // a copy, which lasts until the next call. It must have fewer than 2^31 entries.
  MatrixView by_column(const MatrixView& x, TaskGroup& tasks);

 private:
  std::vector<std::int32_t> starts_;
  std::unique_ptr<std::int32_t[]> indices_;
  std::unique_ptr<double[]> values_;
  std::int64_t capacity_ = 0;
  SparseMatrix matrix_{};
};

}  // namespace gpustats
