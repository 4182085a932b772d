#pragma once

#include <cmath>
#include <cstdint>

#include "linalg/cuda/operators.h"
#include "linalg/job.h"

// Reductions of each row or column of an array, as tasks for launch_elementwise(). The order of the
// terms depends only on the shape, so results repeat.

namespace gpustats::cuda {

enum class Term { value, abs, nonzero_abs, product };
enum class ReduceOp { sum, mean, norm, min, max };

// How many terms or tallies one thread takes.
constexpr std::int64_t kReduceWidth = 128;

struct Accumulator {
  double value;  // of the terms that are not NaN
  double error;  // what rounding has taken from a sum
  double count;  // of those terms
  double nan;    // 0, or the NaN that was left out: NA if there was one
};

GPUSTATS_INLINE Accumulator accumulator_of(Term term, double x) {
  if (std::isnan(x)) return {0, 0, 0, x};
  if (term == Term::nonzero_abs && x == 0) return {};
  return {term == Term::value ? x : std::fabs(x), 0, 1, 0};
}

// The error of a product is exact too.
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
    // Knuth's exact error of an addition stands in for R's long double.
    both.value = a.value + b.value;
    const double b_part = both.value - a.value;
    both.error += (a.value - (both.value - b_part)) + (b.value - b_part);
  }
  return both;
}

// Each line is shared among `parts` threads, so that neighbouring threads read neighbouring cells.
struct AccumulateElements {
  Array from;
  const double* factors;      // for Term::product: one for each term of a line
  const double* starts;       // null, or a first term for each line
  Accumulator* accumulators;  // parts x lines
  std::int64_t parts;
  bool by_row;
  Term term;
  ReduceOp op;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t line = by_row ? i % from.rows : i / parts;
    const std::int64_t part = by_row ? i / from.rows : i % parts;
    Accumulator accumulator =
        starts != nullptr && part == 0 ? accumulator_of(Term::value, starts[line]) : Accumulator{};
    for (std::int64_t k = part; k < (by_row ? from.columns : from.rows); k += parts) {
      const double x = from.values[by_row ? k * from.rows + line : line * from.rows + k];
      accumulator = merged(
          op, accumulator,
          term == Term::product ? accumulator_of_product(x, factors[k]) : accumulator_of(term, x));
    }
    accumulators[line * parts + part] = accumulator;
  }
};

// Merges the first `parts` tallies of each line into its first `fewer`.
struct MergeAccumulators {
  Accumulator* accumulators;
  std::int64_t stride;
  std::int64_t parts;
  std::int64_t fewer;
  ReduceOp op;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    Accumulator* line = accumulators + i / fewer * stride;
    Accumulator accumulator{};
    for (std::int64_t k = i % fewer; k < parts; k += fewer)
      accumulator = merged(op, accumulator, line[k]);
    line[i % fewer] = accumulator;
  }
};

// A row for each line, with its value, count and gap.
struct WriteAccumulators {
  Array to;
  const Accumulator* accumulators;
  std::int64_t stride;
  ReduceOp op;

  GPUSTATS_INLINE void operator()(std::int64_t line) const {
    const Accumulator accumulator = accumulators[line * stride];
    const double divisor = op == ReduceOp::mean ? accumulator.count : 1;
    // Rounded once in effect, so that the mean of a constant is that constant.
    const double rough = accumulator.value / divisor;
    const double rest =
        (std::fma(-rough, divisor, accumulator.value) + accumulator.error) / divisor;
    to.values[line] = std::isfinite(rest) ? rough + rest : rough;
    to.values[to.rows + line] = accumulator.count;
    to.values[2 * to.rows + line] = accumulator.nan;
  }
};

}  // namespace gpustats::cuda
