#pragma once

#include <cmath>
#include <cstdint>

#include "linalg/array_op.h"
#include "linalg/cuda/operators.h"

// Reductions of each row or column of an array, as tasks for launch_cells(). The order of the
// terms depends only on the shape, so results repeat.

namespace gpustats::cuda {

enum class Term { value, size, nonzero_size, product };
enum class Fold { sum, mean, norm, least, greatest };

// How many terms or tallies one thread takes.
constexpr std::int64_t kFoldWidth = 128;

struct Tally {
  double value;  // of the terms that are not NaN
  double error;  // what rounding has taken from a sum
  double count;  // of those terms
  double gap;    // 0, or the NaN that was left out: NA if there was one
};

GPUSTATS_INLINE Tally tally_of(Term term, double x) {
  if (std::isnan(x)) return {0, 0, 0, x};
  if (term == Term::nonzero_size && x == 0) return {};
  return {term == Term::value ? x : std::fabs(x), 0, 1, 0};
}

// The error of a product is exact too.
GPUSTATS_INLINE Tally tally_of_product(double x, double factor) {
  const double product = x * factor;
  return {product, std::fma(x, factor, -product), 1, 0};
}

GPUSTATS_INLINE Tally merged(Fold fold, const Tally& a, const Tally& b) {
  Tally both{a.count == 0 ? b.value : a.value, a.error + b.error, a.count + b.count,
             a.gap == 0 || is_not_available(b.gap) ? b.gap : a.gap};
  if (a.count == 0 || b.count == 0) return both;
  if (fold == Fold::norm) {
    both.value = std::hypot(a.value, b.value);
  } else if (fold == Fold::least || fold == Fold::greatest) {
    if ((b.value < a.value) == (fold == Fold::least)) both.value = b.value;
  } else {
    // Knuth's exact error of an addition stands in for R's long double.
    both.value = a.value + b.value;
    const double b_part = both.value - a.value;
    both.error += (a.value - (both.value - b_part)) + (b.value - b_part);
  }
  return both;
}

// Each line is shared among `parts` threads, so that neighbouring threads read neighbouring cells.
struct TallyCells {
  Array from;
  const double* factors;  // for Term::product: one for each term of a line
  const double* starts;   // null, or a first term for each line
  Tally* tallies;         // parts x lines
  std::int64_t parts;
  bool by_row;
  Term term;
  Fold fold;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t line = by_row ? i % from.rows : i / parts;
    const std::int64_t part = by_row ? i / from.rows : i % parts;
    Tally tally = starts != nullptr && part == 0 ? tally_of(Term::value, starts[line]) : Tally{};
    for (std::int64_t k = part; k < (by_row ? from.columns : from.rows); k += parts) {
      const double x = from.values[by_row ? k * from.rows + line : line * from.rows + k];
      tally = merged(fold, tally,
                     term == Term::product ? tally_of_product(x, factors[k]) : tally_of(term, x));
    }
    tallies[line * parts + part] = tally;
  }
};

// Merges the first `parts` tallies of each line into its first `fewer`.
struct MergeTallies {
  Tally* tallies;
  std::int64_t stride;
  std::int64_t parts;
  std::int64_t fewer;
  Fold fold;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    Tally* line = tallies + i / fewer * stride;
    Tally tally{};
    for (std::int64_t k = i % fewer; k < parts; k += fewer) tally = merged(fold, tally, line[k]);
    line[i % fewer] = tally;
  }
};

// A row for each line, with its value, count and gap.
struct ReportTallies {
  Array to;
  const Tally* tallies;
  std::int64_t stride;
  Fold fold;

  GPUSTATS_INLINE void operator()(std::int64_t line) const {
    const Tally tally = tallies[line * stride];
    const double divisor = fold == Fold::mean ? tally.count : 1;
    // Rounded once in effect, so that the mean of a constant is that constant.
    const double rough = tally.value / divisor;
    const double rest = (std::fma(-rough, divisor, tally.value) + tally.error) / divisor;
    to.values[line] = std::isfinite(rest) ? rough + rest : rough;
    to.values[to.rows + line] = tally.count;
    to.values[2 * to.rows + line] = tally.gap;
  }
};

}  // namespace gpustats::cuda
