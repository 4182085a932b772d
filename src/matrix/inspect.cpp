#include "matrix/inspect.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/numeric.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

constexpr std::int64_t kValuesPerTask = 256 * kKiB;

// Calls `visit(values of a line, the part of it to read, line)` on it all, from several threads.
template <class Visit>
void for_each_line(const MatrixView& operand, const CallContext& call, Visit visit) {
  const std::int64_t length = operand.minor_size();
  const Chunks chunks(operand.major_size() * length, kValuesPerTask);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range range = chunks.at(chunk);
    with_values(operand, [&](const auto* values) {
      for (std::int64_t line = range.first / length; line * length < range.end(); ++line) {
        const std::int64_t first = std::max<std::int64_t>(range.first - line * length, 0);
        const std::int64_t end = std::min(length, range.end() - line * length);
        visit(values + line * operand.stride, Range{first, end - first}, line);
      }
    });
  });
}

// The same with `visit(value, row, column)`.
template <class Visit>
void for_each_value(const MatrixView& operand, const CallContext& call, Visit visit) {
  const bool by_row = operand.by_row();
  for_each_line(operand, call, [&](const auto* values, Range part, std::int64_t line) {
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

// Of one column.
struct ColumnCounts {
  std::atomic<bool> infinite{false};
  std::atomic<int> numbers{0};  // counted up to two, or a few more
};

std::vector<ColumnCounts> count_by_column(const MatrixView& operand, const CallContext& call) {
  std::vector<ColumnCounts> columns(operand.columns);
  for_each_value(operand, call, [&](auto stored, std::int64_t /*row*/, std::int64_t column) {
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

// One pattern for every NA, one for every other NaN, and one for both zeros.
template <class Stored>
std::uint64_t canonical_bits(Stored stored) {
  const auto value = to_real<double>(stored);
  if (std::isnan(value)) return ~std::uint64_t{is_missing(stored) ? 0U : 1U};
  return bit_cast<std::uint64_t>(value + 0.0);
}

}  // namespace

std::optional<double> largest_if_floats_fit(const PairwiseProblem& job, double degree,
                                            const CallContext& call) {
  // Floats count columns exactly below 2^24, and span 2^-126 to 2^128. A difference is at most
  // twice the larger value and, unless it is zero, at least 2^-24 of the smaller.
  if (job.inner_dim() >= 16 * kMiB) return std::nullopt;
  const double highest = std::exp2((127 - 24) / degree - 1);
  const auto lowest = bit_cast<std::uint64_t>(std::exp2(-126 / degree + 24));
  std::atomic<bool> too_small{false};
  std::atomic<std::uint64_t> largest{0};
  // Sizes are in the order of their bits, which take no branch to compare.
  const auto check = [&](const auto* values, Range part, std::int64_t /*line*/) {
    std::uint64_t most = 0;
    std::uint64_t below_least = lowest;
    for (std::int64_t i = part.first; i < part.end(); ++i) {
      const auto size = bit_cast<std::uint64_t>(std::fabs(to_real<double>(values[i])));
      most = std::max(most, size < bit_cast<std::uint64_t>(kInfinity) ? size : 0);
      below_least = std::min(below_least, size - 1);
    }
    if (below_least + 1 < lowest) set_flag(too_small);
    for (std::uint64_t seen = largest; seen < most;) largest.compare_exchange_weak(seen, most);
  };
  for_each_line(job.left, call, check);
  if (!job.right.same_as(job.left)) for_each_line(job.right, call, check);
  const auto size = bit_cast<double>(largest.load());
  return too_small || size > highest ? std::nullopt : std::optional(size);
}

std::vector<bool> rows_with_missing(const MatrixView& operand, const CallContext& call) {
  std::vector<std::atomic<bool>> missing(operand.rows);
  for_each_value(operand, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (is_missing(stored)) set_flag(missing[row]);
  });
  return {missing.begin(), missing.end()};
}

std::vector<std::int32_t> count_missing(const MatrixView& operand, bool infinite,
                                        const CallContext& call) {
  std::vector<std::int32_t> counts(operand.columns);
  const Chunks chunks(operand.columns, ceil_div(kValuesPerTask, operand.rows + 1));
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    for (auto column = chunks.at(chunk).first; column < chunks.at(chunk).end(); ++column) {
      with_values(operand.block({0, operand.rows}, {column, 1}), [&](const auto* values) {
        counts[column] = static_cast<std::int32_t>(
            std::count_if(values, values + operand.rows, [infinite](auto stored) {
              const auto value = to_real<double>(stored);
              return infinite ? !std::isfinite(value) : std::isnan(value);
            }));
      });
    }
  });
  return counts;
}

std::int32_t max_missing_in_a_row(const MatrixView& operand, const CallContext& call) {
  std::vector<std::atomic<std::int32_t>> counts(operand.rows);
  for_each_value(operand, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (std::isnan(to_real<double>(stored))) ++counts[row];
  });
  return counts.empty() ? 0 : std::max_element(counts.begin(), counts.end())->load();
}

bool all_finite(const MatrixView& operand, const CallContext& call) {
  std::atomic<bool> other{false};
  for_each_value(operand, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (!std::isfinite(to_real<double>(stored))) set_flag(other);
  });
  return !other;
}

bool any_infinite(const MatrixView& operand, const CallContext& call) {
  std::atomic<bool> found{false};
  for_each_value(operand, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (std::isinf(to_real<double>(stored))) set_flag(found);
  });
  return found;
}

// A sum, so that threads can take the terms in any order.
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

bool infinity_meets_number(const PairwiseProblem& job, const CallContext& call) {
  const bool same = job.right.same_as(job.left);
  const std::vector<ColumnCounts> left = count_by_column(job.left, call);
  const std::vector<ColumnCounts> right =
      same ? std::vector<ColumnCounts>() : count_by_column(job.right, call);
  for (std::int64_t k = 0; k < job.inner_dim(); ++k) {
    const ColumnCounts& a = left[k];
    const bool met =
        same ? a.infinite && a.numbers > 1
             : (a.infinite && right[k].numbers > 0) || (right[k].infinite && a.numbers > 0);
    if (met) return true;
  }
  return false;
}

}  // namespace gpustats
