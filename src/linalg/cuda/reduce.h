#pragma once

#include <cmath>
#include <cstdint>

#include "linalg/cuda/operators.h"
#include "linalg/job.h"

// Reductions of each line (row or column) of an array, as functors for for_each_index(). The order
// of the terms depends only on the shape, so results are reproducible.

namespace gpustats::cuda {

// What an element contributes to the reduction.
enum class Term { value, abs, nonzero_abs, product };
enum class ReduceOp { sum, mean, norm, min, max };

// The number of terms or accumulators that one thread reduces. A small array takes fewer, since
// its time is that of a single thread.
constexpr std::int64_t kReduceWidth = 128;
constexpr std::int64_t kSmallReduceWidth = 16;

// The reduction of some of a line's terms.
struct Accumulator {
  double value;  // the reduction of the terms that are not NaN
  double error;  // the rounding error of a sum, to be added to it
  double count;  // the number of terms that are not NaN
  double nan;    // 0, or the NaN that was left out: NA if there was one
};

GPUSTATS_INLINE Accumulator accumulator_of(Term term, double x) {
  if (std::isnan(x)) return {0, 0, 0, x};
  if (term == Term::nonzero_abs && x == 0) return {};
  return {term == Term::value ? x : std::fabs(x), 0, 1, 0};
}

// The fused multiply-add gives the exact rounding error of the product.
GPUSTATS_INLINE Accumulator accumulator_of_product(double x, double factor) {
  const double product = x * factor;
  return {product, std::fma(x, factor, -product), 1, 0};
}

GPUSTATS_INLINE Accumulator merged(ReduceOp op, const Accumulator& a, const Accumulator& b) {
  Accumulator both{a.count == 0 ? b.value : a.value, a.error + b.error, a.count + b.count,
                   a.nan == 0 || is_na(b.nan) ? b.nan : a.nan};
  if (a.count == 0 || b.count == 0) return both;
  if (op == ReduceOp::norm) {
    both.value = std::hypot(a.value, b.value);
  } else if (op == ReduceOp::min || op == ReduceOp::max) {
    if ((b.value < a.value) == (op == ReduceOp::min)) both.value = b.value;
  } else {
    // Knuth's TwoSum, the exact error of an addition, takes the place of R's long double.
    both.value = a.value + b.value;
    const double b_rounded = both.value - a.value;
    both.error += (a.value - (both.value - b_rounded)) + (b.value - b_rounded);
  }
  return both;
}

// Reduces each line to `per_line` accumulators, with a thread for each. Neighbouring threads read
// neighbouring elements.
struct AccumulateElements {
  Array from;
  const double* factors;      // for Term::product: one for each term of a line
  const double* starts;       // null, or a first term for each line
  Accumulator* accumulators;  // per_line x lines
  std::int64_t per_line;
  bool by_row;
  Term term;
  ReduceOp op;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t line = by_row ? i % from.rows : i / per_line;
    const std::int64_t slot = by_row ? i / from.rows : i % per_line;
    Accumulator accumulator =
        starts != nullptr && slot == 0 ? accumulator_of(Term::value, starts[line]) : Accumulator{};
    for (std::int64_t k = slot; k < (by_row ? from.columns : from.rows); k += per_line) {
      const double x = from.values[by_row ? k * from.rows + line : line * from.rows + k];
      accumulator = merged(
          op, accumulator,
          term == Term::product ? accumulator_of_product(x, factors[k]) : accumulator_of(term, x));
    }
    accumulators[line * per_line + slot] = accumulator;
  }
};

// Merges the first `count` accumulators of each line into its first `merged_count`.
struct MergeAccumulators {
  Accumulator* accumulators;
  std::int64_t stride;
  std::int64_t count;
  std::int64_t merged_count;
  ReduceOp op;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    Accumulator* line = accumulators + i / merged_count * stride;
    Accumulator accumulator{};
    for (std::int64_t k = i % merged_count; k < count; k += merged_count)
      accumulator = merged(op, accumulator, line[k]);
    line[i % merged_count] = accumulator;
  }
};

// Writes a row of `to` for each line: the result, and the accumulator's `count` and `nan`.
struct WriteAccumulators {
  Array to;
  const Accumulator* accumulators;
  std::int64_t stride;
  ReduceOp op;

  GPUSTATS_INLINE void operator()(std::int64_t line) const {
    const Accumulator accumulator = accumulators[line * stride];
    const double divisor = op == ReduceOp::mean ? accumulator.count : 1;
    // The quotient is in effect rounded once, so that the mean of a constant is that constant.
    const double rough = accumulator.value / divisor;
    const double rest =
        (std::fma(-rough, divisor, accumulator.value) + accumulator.error) / divisor;
    to.values[line] = std::isfinite(rest) ? rough + rest : rough;
    to.values[to.rows + line] = accumulator.count;
    to.values[2 * to.rows + line] = accumulator.nan;
  }
};

}  // namespace gpustats::cuda
