#include "matrix/compress.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace gpustats {
namespace {

constexpr std::int64_t kEntriesPerCheckpoint = 4 * kMiB;

bool has_lines_across(const MatrixView& x) {
  return x.is_sparse() && SparseBlock(x).lines_are_rows;
}

// The number of tasks among which to share the columns. Where the lines are rows, every task
// searches every line, so there are only as many as keep that cheap.
std::int64_t count_column_tasks(const MatrixView& x, const TaskGroup& tasks) {
  constexpr std::int64_t kEntriesPerSearch = 16;
  constexpr std::int64_t kMinEntries = 32 * kKiB;
  const std::int64_t entries = x.is_sparse() ? x.sparse->entries() : x.rows * x.columns;
  const std::int64_t most = entries / kMinEntries + 1;
  if (!has_lines_across(x)) return std::min<std::int64_t>(most, 16 * std::int64_t{tasks.size()});
  return std::min(most, std::clamp<std::int64_t>(entries / x.sparse->lines / kEntriesPerSearch,
                                                 tasks.size(), 2 * std::int64_t{tasks.size()}));
}

// Calls `visit(value, row, column)` for every entry. Each range of `columns` is one task.
template <class Visit>
void for_each_entry_by_column(const MatrixView& x, const std::vector<Range>& columns,
                              TaskGroup& tasks, Visit visit) {
  const std::int64_t entries = x.is_sparse() ? x.sparse->entries() : x.rows * x.columns;
  const auto count = static_cast<std::int64_t>(columns.size());
  const Chunks bands(x.rows,
                     ceil_div(x.rows + 1, entries / (count + 1) / kEntriesPerCheckpoint + 1));
  tasks.run(count, [&](std::int64_t task, int /*thread*/) {
    for (std::int64_t band = 0; band < bands.count(); ++band) {
      const Range rows = bands.at(band);
      const Range own = columns[task];
      for_each_entry(x.block(rows, own), [&](double value, std::int64_t i, std::int64_t j) {
        visit(value, rows.first + i, own.first + j);
      });
      tasks.checkpoint();
    }
  });
}

}  // namespace

std::vector<std::int64_t> column_starts(const MatrixView& x, TaskGroup& tasks) {
  std::vector<std::int64_t> starts(x.columns + 1);
  if (x.rows == 0) return starts;
  if (x.is_sparse() && !has_lines_across(x)) {
    const SparseBlock block(x);
    for (std::int64_t j = 0; j < x.columns; ++j) starts[j + 1] = block.entries(j).count;
  } else {
    const std::int64_t width = ceil_div(x.columns + 1, count_column_tasks(x, tasks));
    for_each_entry_by_column(
        x, cut_lines(starts.data(), x.columns, width), tasks,
        [&](double /*value*/, std::int64_t /*row*/, std::int64_t column) { ++starts[column + 1]; });
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

void write_columns(const MatrixView& x, const std::vector<std::int64_t>& starts,
                   std::int32_t* indices, double* values, TaskGroup& tasks) {
  if (starts.back() == 0) return;
  std::vector<std::int64_t> next = starts;
  const std::int64_t share = ceil_div(starts.back() + x.columns, count_column_tasks(x, tasks));
  for_each_entry_by_column(x, cut_lines(starts.data(), x.columns, share), tasks,
                           [&](double value, std::int64_t row, std::int64_t column) {
                             indices[next[column]] = static_cast<std::int32_t>(row);
                             values[next[column]++] = value;
                           });
}

MatrixView ColumnBuffer::by_column(const MatrixView& x, TaskGroup& tasks) {
  if (x.is_sparse() && !has_lines_across(x)) return x;
  const std::vector<std::int64_t> starts = column_starts(x, tasks);
  require_invariant(starts.back() <= std::numeric_limits<std::int32_t>::max(),
                    "a sparse matrix has fewer than 2^31 entries");
  if (starts.back() > capacity_) {
    // Some room to spare, since the next block is likely to be a little larger.
    capacity_ = starts.back() + starts.back() / 8;
    indices_.reset(new std::int32_t[capacity_]);
    values_.reset(new double[capacity_]);
  }
  write_columns(x, starts, indices_.get(), values_.get(), tasks);
  starts_.assign(starts.begin(), starts.end());
  matrix_ = {starts_.data(),
             indices_.get(),
             values_.get(),
             static_cast<std::int32_t>(x.columns),
             static_cast<std::int32_t>(x.rows),
             Order::by_column};
  return sparse_view(matrix_);
}

}  // namespace gpustats
