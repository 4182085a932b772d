#include "matrix/inspect.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/numeric.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

constexpr std::int64_t kValuesPerTask = 256 * kKiB;

// Calls `visit(values of a line, the range of them to read, line)` over the whole matrix, from
// several threads.
template <class Visit>
void for_each_line(const MatrixView& matrix, const CallContext& call, Visit visit) {
  const std::int64_t length = matrix.minor_size();
  const Chunks chunks(matrix.major_size() * length, kValuesPerTask);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range range = chunks.at(chunk);
    with_values(matrix, [&](const auto* values) {
      for (std::int64_t line = range.first / length; line * length < range.end(); ++line) {
        const std::int64_t first = std::max<std::int64_t>(range.first - line * length, 0);
        const std::int64_t end = std::min(length, range.end() - line * length);
        visit(values + line * matrix.stride, Range{first, end - first}, line);
      }
    });
  });
}

// Calls `visit(value, row, column)` for every element, from several threads.
template <class Visit>
void for_each_value(const MatrixView& matrix, const CallContext& call, Visit visit) {
  const bool by_row = matrix.by_row();
  for_each_line(matrix, call, [&](const auto* values, Range part, std::int64_t line) {
    for (std::int64_t i = part.first; i < part.end(); ++i) {
      visit(values[i], by_row ? line : i, by_row ? i : line);
    }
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
  const auto check = [&](const auto* values, Range part, std::int64_t /*line*/) {
    std::uint64_t max_bits = 0;
    std::uint64_t min_bits_less_one = min_allowed_bits;
    for (std::int64_t i = part.first; i < part.end(); ++i) {
      const auto abs_bits = bit_cast<std::uint64_t>(std::fabs(to_real<double>(values[i])));
      max_bits = std::max(max_bits, abs_bits < bit_cast<std::uint64_t>(kInfinity) ? abs_bits : 0);
      // Subtracting 1 wraps zero round to the largest pattern, so that zeros are ignored.
      min_bits_less_one = std::min(min_bits_less_one, abs_bits - 1);
    }
    if (min_bits_less_one + 1 < min_allowed_bits) set_flag(too_small);
    for (std::uint64_t seen = largest; seen < max_bits;)
      largest.compare_exchange_weak(seen, max_bits);
  };
  for_each_line(problem.left, call, check);
  if (!problem.right.same_as(problem.left)) for_each_line(problem.right, call, check);
  const auto max_abs = bit_cast<double>(largest.load());
  return too_small || max_abs > max_allowed ? std::nullopt : std::optional(max_abs);
}

std::vector<bool> rows_with_missing(const MatrixView& matrix, const CallContext& call) {
  std::vector<std::atomic<bool>> missing(matrix.rows);
  for_each_value(matrix, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (is_missing(stored)) set_flag(missing[row]);
  });
  return {missing.begin(), missing.end()};
}

std::vector<std::int32_t> count_missing(const MatrixView& matrix, bool infinite,
                                        const CallContext& call) {
  std::vector<std::int32_t> counts(matrix.columns);
  const Chunks chunks(matrix.columns, ceil_div(kValuesPerTask, matrix.rows + 1));
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    for (auto column = chunks.at(chunk).first; column < chunks.at(chunk).end(); ++column) {
      with_values(matrix.block({0, matrix.rows}, {column, 1}), [&](const auto* values) {
        counts[column] = static_cast<std::int32_t>(
            std::count_if(values, values + matrix.rows, [infinite](auto stored) {
              const auto value = to_real<double>(stored);
              return infinite ? !std::isfinite(value) : std::isnan(value);
            }));
      });
    }
  });
  return counts;
}

std::int32_t max_missing_in_a_row(const MatrixView& matrix, const CallContext& call) {
  std::vector<std::atomic<std::int32_t>> counts(matrix.rows);
  for_each_value(matrix, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (std::isnan(to_real<double>(stored))) ++counts[row];
  });
  return counts.empty() ? 0 : std::max_element(counts.begin(), counts.end())->load();
}

bool all_finite(const MatrixView& matrix, const CallContext& call) {
  std::atomic<bool> non_finite{false};
  for_each_value(matrix, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (!std::isfinite(to_real<double>(stored))) set_flag(non_finite);
  });
  return !non_finite;
}

bool any_infinite(const MatrixView& matrix, const CallContext& call) {
  std::atomic<bool> found{false};
  for_each_value(matrix, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (std::isinf(to_real<double>(stored))) set_flag(found);
  });
  return found;
}

// The hash is a sum, so that threads can take its terms in any order.
std::uint64_t fingerprint(const MatrixView& column, const CallContext& call) {
  std::atomic<std::uint64_t> total{0};
  const Chunks chunks(column.rows, kValuesPerTask);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range range = chunks.at(chunk);
    total += with_values(column, [&](const auto* values) {
      std::uint64_t sum = 0;
      for (std::int64_t i = range.first; i < range.end(); ++i) {
        sum += scramble(canonical_bits(values[i]) ^ scramble(i + 1));
      }
      return sum;
    });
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
