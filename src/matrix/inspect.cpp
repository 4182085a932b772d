#include "matrix/inspect.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <utility>

#include "base/numeric.h"
#include "base/sparse.h"
#include "matrix/compress.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

constexpr std::int64_t kValuesPerTask = 256 * kKiB;

// Calls `visit(dense block, its first row, its first column)` over the whole matrix, from several
// threads.
template <class Visit>
void for_each_block(const MatrixView& matrix, const CallContext& call, Visit visit) {
  if (matrix.rows == 0 || matrix.columns == 0) return;
  const bool by_row = matrix.by_row();
  const Chunks2d chunks =
      chunks_of(by_row ? matrix.transposed() : matrix, kValuesPerTask, kValuesPerTask);
  std::vector<std::vector<double>> buffers(call.resources.threads);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int thread) {
    const Range rows = by_row ? chunks.columns(chunk) : chunks.rows(chunk);
    const Range columns = by_row ? chunks.rows(chunk) : chunks.columns(chunk);
    visit(as_dense(matrix.block(rows, columns), buffers[thread]), rows.first, columns.first);
  });
}

// Calls `visit(value, row, column)` for every element of a dense block that starts at this corner.
template <class Visit>
void visit_block(const MatrixView& block, std::int64_t top, std::int64_t left, Visit visit) {
  const bool by_row = block.by_row();
  const std::int64_t length = block.minor_size();
  with_values(block, [&](const auto* values) {
    for (std::int64_t line = 0; line < block.major_size(); ++line, values += block.stride) {
      for (std::int64_t i = 0; i < length; ++i) {
        visit(values[i], top + (by_row ? line : i), left + (by_row ? i : line));
      }
    }
  });
}

// Calls `visit(value, row, column)` for every element, from several threads.
template <class Visit>
void for_each_value(const MatrixView& matrix, const CallContext& call, Visit visit) {
  for_each_block(matrix, call, [&](const MatrixView& block, std::int64_t top, std::int64_t left) {
    visit_block(block, top, left, visit);
  });
}

// As for_each_value(), but it may leave out zeros.
template <class Visit>
void for_each_nonzero(const MatrixView& matrix, const CallContext& call, Visit visit) {
  if (!has_implicit_zeros(matrix)) return for_each_value(matrix, call, visit);
  const SparseBlock block(matrix);
  const std::vector<Range> parts = cut_lines(block, kValuesPerTask);
  TaskGroup(call).run(static_cast<std::int64_t>(parts.size()), [&](std::int64_t i, int /*thread*/) {
    const Range lines = parts[i];
    const bool rows = block.lines_are_rows;
    for_each_entry(rows ? matrix.some_rows(lines) : matrix.some_columns(lines),
                   [&](double value, std::int64_t row, std::int64_t column) {
                     visit(value, row + (rows ? lines.first : 0),
                           column + (rows ? 0 : lines.first));
                   });
  });
}

bool is_missing(std::int32_t value) { return value == kMissingInteger; }
bool is_missing(double value) { return is_na(value); }

// Writes only on a change, so that threads do not fight over the cache line.
void set_flag(std::atomic<bool>& flag) {
  if (!flag.load(std::memory_order_relaxed)) flag = true;
}

// What infinity_meets_number() needs to know of one column.
struct ColumnCounts {
  std::atomic<bool> infinite{false};
  std::atomic<int> numbers{0};  // values that are not NA or NaN, counted only up to about two
};

std::vector<ColumnCounts> count_by_column(const MatrixView& matrix, const CallContext& call) {
  std::vector<ColumnCounts> columns(matrix.columns);
  for_each_value(matrix, call, [&](auto stored, std::int64_t /*row*/, std::int64_t column) {
    const auto value = to_real<double>(stored);
    if (std::isinf(value)) set_flag(columns[column].infinite);
    if (!std::isnan(value) && columns[column].numbers < 2) ++columns[column].numbers;
  });
  return columns;
}

// The finaliser of SplitMix64: each bit of the input flips half of the output's.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// The bits of a value as a double, with one pattern for every NA, one for every other NaN, and one
// for both zeros.
template <class Stored>
std::uint64_t canonical_bits(Stored stored) {
  const auto value = to_real<double>(stored);
  if (std::isnan(value)) return ~std::uint64_t{is_missing(stored) ? 0U : 1U};
  return bit_cast<std::uint64_t>(value + 0.0);
}

}  // namespace

std::optional<double> max_abs_if_floats_fit(const PairwiseProblem& problem, double degree,
                                            const CallContext& call) {
  // Floats count columns exactly below 2^24, and span 2^-126 to 2^128. A difference is at most
  // twice the larger value and, unless it is zero, at least 2^-24 of the smaller.
  if (problem.inner_dim() >= 16 * kMiB) return std::nullopt;
  const double max_allowed = std::exp2((127 - 24) / degree - 1);
  const auto min_allowed_bits = bit_cast<std::uint64_t>(std::exp2(-126 / degree + 24));
  std::atomic<bool> too_small{false};
  std::atomic<std::uint64_t> largest{0};
  // Absolute values are ordered as their bits are, which take no branch to compare.
  const auto check = [&](const MatrixView& block, std::int64_t top, std::int64_t left) {
    std::uint64_t max_bits = 0;
    std::uint64_t min_bits_less_one = min_allowed_bits;
    visit_block(block, top, left, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
      const auto abs_bits = bit_cast<std::uint64_t>(std::fabs(to_real<double>(stored)));
      max_bits = std::max(max_bits, abs_bits < bit_cast<std::uint64_t>(kInfinity) ? abs_bits : 0);
      // Subtracting 1 wraps zero round to the largest pattern, so that zeros are ignored.
      min_bits_less_one = std::min(min_bits_less_one, abs_bits - 1);
    });
    if (min_bits_less_one + 1 < min_allowed_bits) set_flag(too_small);
    for (std::uint64_t seen = largest; seen < max_bits;)
      largest.compare_exchange_weak(seen, max_bits);
  };
  for_each_block(problem.left, call, check);
  if (!problem.right.same_as(problem.left)) for_each_block(problem.right, call, check);
  const auto max_abs = bit_cast<double>(largest.load());
  return too_small || max_abs > max_allowed ? std::nullopt : std::optional(max_abs);
}

std::vector<bool> rows_with_missing(const MatrixView& matrix, bool any_nan,
                                    const CallContext& call) {
  std::vector<std::atomic<bool>> missing(matrix.rows);
  for_each_nonzero(matrix, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (any_nan ? std::isnan(to_real<double>(stored)) : is_missing(stored)) set_flag(missing[row]);
  });
  return {missing.begin(), missing.end()};
}

std::vector<std::int32_t> count_missing(const MatrixView& matrix, bool infinite,
                                        const CallContext& call) {
  std::vector<std::atomic<std::int32_t>> counts(matrix.columns);
  for_each_nonzero(matrix, call, [&](auto stored, std::int64_t /*row*/, std::int64_t column) {
    const auto value = to_real<double>(stored);
    if (infinite ? !std::isfinite(value) : std::isnan(value)) ++counts[column];
  });
  return {counts.begin(), counts.end()};
}

std::int32_t max_missing_in_a_row(const MatrixView& matrix, const CallContext& call) {
  std::vector<std::atomic<std::int32_t>> counts(matrix.rows);
  for_each_nonzero(matrix, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (std::isnan(to_real<double>(stored))) ++counts[row];
  });
  return counts.empty() ? 0 : std::max_element(counts.begin(), counts.end())->load();
}

SparseFault find_fault(const SparseMatrix& matrix, std::int64_t stored, const CallContext& call) {
  const std::int32_t* starts = matrix.starts;
  if (starts[0] != 0 || matrix.entries() > stored ||
      !std::is_sorted(starts, starts + matrix.lines + 1)) {
    return SparseFault::starts;
  }
  std::atomic<bool> out_of_range{false};
  std::atomic<bool> out_of_order{false};
  const std::vector<Range> parts = cut_lines(starts, matrix.lines, kValuesPerTask);
  TaskGroup(call).run(static_cast<std::int64_t>(parts.size()), [&](std::int64_t i, int /*thread*/) {
    for (std::int64_t line = parts[i].first; line < parts[i].end(); ++line) {
      const std::int32_t* first = matrix.indices + starts[line];
      const std::int32_t* end = matrix.indices + starts[line + 1];
      if (first == end) continue;
      const bool rises = std::adjacent_find(first, end, std::greater_equal()) == end;
      const auto [lowest, highest] =
          rises ? std::pair(first, end - 1) : std::minmax_element(first, end);
      if (*lowest < 0 || *highest >= matrix.positions) set_flag(out_of_range);
      if (!rises) set_flag(out_of_order);
    }
  });
  if (out_of_range) return SparseFault::range;
  return out_of_order ? SparseFault::order : SparseFault::none;
}

bool all_finite(const MatrixView& matrix, const CallContext& call) {
  std::atomic<bool> non_finite{false};
  for_each_nonzero(matrix, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (!std::isfinite(to_real<double>(stored))) set_flag(non_finite);
  });
  return !non_finite;
}

double max_abs(const MatrixView& matrix, const CallContext& call) {
  // Absolute values are ordered as their bits are, with NaN last.
  std::atomic<std::int64_t> largest{0};
  for_each_block(matrix, call, [&](const MatrixView& block, std::int64_t top, std::int64_t left) {
    std::int64_t max_bits = 0;
    visit_block(block, top, left, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
      max_bits = std::max(max_bits, bit_cast<std::int64_t>(to_real<double>(stored)) & INT64_MAX);
    });
    for (std::int64_t seen = largest; seen < max_bits;)
      largest.compare_exchange_weak(seen, max_bits);
  });
  return bit_cast<double>(largest.load());
}

bool any_infinite(const MatrixView& matrix, const CallContext& call) {
  std::atomic<bool> found{false};
  for_each_nonzero(matrix, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (std::isinf(to_real<double>(stored))) set_flag(found);
  });
  return found;
}

// The hash is a sum, so that threads can take its terms in any order.
std::uint64_t fingerprint(const MatrixView& matrix, const CallContext& call) {
  std::atomic<std::uint64_t> total{0};
  for_each_block(matrix, call, [&](const MatrixView& block, std::int64_t top, std::int64_t left) {
    std::uint64_t sum = 0;
    visit_block(block, top, left, [&](auto stored, std::int64_t row, std::int64_t column) {
      sum += scramble(canonical_bits(stored) ^ scramble(column * matrix.rows + row + 1));
    });
    total += sum;
  });
  return total;
}

bool infinity_meets_number(const PairwiseProblem& problem, const CallContext& call) {
  const bool same = problem.right.same_as(problem.left);
  const std::vector<ColumnCounts> left = count_by_column(problem.left, call);
  const std::vector<ColumnCounts> right =
      same ? std::vector<ColumnCounts>() : count_by_column(problem.right, call);
  for (std::int64_t k = 0; k < problem.inner_dim(); ++k) {
    const ColumnCounts& a = left[k];
    const bool met =
        same ? a.infinite && a.numbers > 1
             : (a.infinite && right[k].numbers > 0) || (right[k].infinite && a.numbers > 0);
    if (met) return true;
  }
  return false;
}

}  // namespace gpustats
