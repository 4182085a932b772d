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
void scan_lines(const Operand& operand, const Call& call, Visit visit) {
  const std::int64_t length = operand.line_length();
  const Pieces pieces(operand.lines() * length, kValuesPerTask);
  Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    const Range range = pieces.at(piece);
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
void scan(const Operand& operand, const Call& call, Visit visit) {
  const bool by_row = operand.by_row();
  scan_lines(operand, call, [&](const auto* values, Range part, std::int64_t line) {
    for (std::int64_t i = part.first; i < part.end(); ++i) {
      visit(values[i], by_row ? line : i, by_row ? i : line);
    }
  });
}

bool is_missing(std::int32_t value) { return value == kMissingInteger; }
bool is_missing(double value) { return is_not_available(value); }

// Writes only on a change, so that threads do not fight over the cache line.
void raise(std::atomic<bool>& flag) {
  if (!flag.load(std::memory_order_relaxed)) flag = true;
}

// Of one column.
struct Census {
  std::atomic<bool> infinite{false};
  std::atomic<int> numbers{0};  // counted up to two, or a few more
};

std::vector<Census> take_census(const Operand& operand, const Call& call) {
  std::vector<Census> columns(operand.columns);
  scan(operand, call, [&](auto stored, std::int64_t /*row*/, std::int64_t column) {
    const auto value = to_real<double>(stored);
    if (std::isinf(value)) raise(columns[column].infinite);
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
  return same_bits<std::uint64_t>(value + 0.0);
}

}  // namespace

std::optional<double> largest_if_floats_fit(const Pairing& job, double degree, const Call& call) {
  // Floats count columns exactly below 2^24, and span 2^-126 to 2^128. A difference is at most
  // twice the larger value and, unless it is zero, at least 2^-24 of the smaller.
  if (job.depth() >= 16 * kMiB) return std::nullopt;
  const double highest = std::exp2((127 - 24) / degree - 1);
  const auto lowest = same_bits<std::uint64_t>(std::exp2(-126 / degree + 24));
  std::atomic<bool> too_small{false};
  std::atomic<std::uint64_t> largest{0};
  // Sizes are in the order of their bits, which take no branch to compare.
  const auto check = [&](const auto* values, Range part, std::int64_t /*line*/) {
    std::uint64_t most = 0;
    std::uint64_t below_least = lowest;
    for (std::int64_t i = part.first; i < part.end(); ++i) {
      const auto size = same_bits<std::uint64_t>(std::fabs(to_real<double>(values[i])));
      most = std::max(most, size < same_bits<std::uint64_t>(kInfinity) ? size : 0);
      below_least = std::min(below_least, size - 1);
    }
    if (below_least + 1 < lowest) raise(too_small);
    for (std::uint64_t seen = largest; seen < most;) largest.compare_exchange_weak(seen, most);
  };
  scan_lines(job.left, call, check);
  if (!job.right.same_as(job.left)) scan_lines(job.right, call, check);
  const auto size = same_bits<double>(largest.load());
  return too_small || size > highest ? std::nullopt : std::optional(size);
}

std::vector<bool> rows_with_missing(const Operand& operand, const Call& call) {
  std::vector<std::atomic<bool>> missing(operand.rows);
  scan(operand, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (is_missing(stored)) raise(missing[row]);
  });
  return {missing.begin(), missing.end()};
}

std::vector<std::int32_t> count_gaps(const Operand& operand, bool infinite, const Call& call) {
  std::vector<std::int32_t> counts(operand.columns);
  const Pieces pieces(operand.columns, ceil_div(kValuesPerTask, operand.rows + 1));
  Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    for (auto column = pieces.at(piece).first; column < pieces.at(piece).end(); ++column) {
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

std::int32_t most_gaps_in_a_row(const Operand& operand, const Call& call) {
  std::vector<std::atomic<std::int32_t>> counts(operand.rows);
  scan(operand, call, [&](auto stored, std::int64_t row, std::int64_t /*column*/) {
    if (std::isnan(to_real<double>(stored))) ++counts[row];
  });
  return counts.empty() ? 0 : std::max_element(counts.begin(), counts.end())->load();
}

bool all_finite(const Operand& operand, const Call& call) {
  std::atomic<bool> other{false};
  scan(operand, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (!std::isfinite(to_real<double>(stored))) raise(other);
  });
  return !other;
}

bool any_infinite(const Operand& operand, const Call& call) {
  std::atomic<bool> found{false};
  scan(operand, call, [&](auto stored, std::int64_t /*row*/, std::int64_t /*column*/) {
    if (std::isinf(to_real<double>(stored))) raise(found);
  });
  return found;
}

// A sum, so that threads can take the terms in any order.
std::uint64_t fingerprint(const Operand& column, const Call& call) {
  std::atomic<std::uint64_t> total{0};
  const Pieces pieces(column.rows, kValuesPerTask);
  Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    const Range range = pieces.at(piece);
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

bool infinity_meets_number(const Pairing& job, const Call& call) {
  const bool same = job.right.same_as(job.left);
  const std::vector<Census> left = take_census(job.left, call);
  const std::vector<Census> right = same ? std::vector<Census>() : take_census(job.right, call);
  for (std::int64_t k = 0; k < job.depth(); ++k) {
    const Census& a = left[k];
    const bool met =
        same ? a.infinite && a.numbers > 1
             : (a.infinite && right[k].numbers > 0) || (right[k].infinite && a.numbers > 0);
    if (met) return true;
  }
  return false;
}

}  // namespace gpustats
