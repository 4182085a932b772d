#pragma once

#include <cmath>
#include <cstdint>

#include "base/portability.h"

// The functors of an ExceedanceJob. Each index writes only elements that no other index reads or
// writes, and neighbouring indices use neighbouring elements.

namespace gpustats::cuda {

// Row j + rows * b of `to` is row j of `from` under permutation b. Both are stored by row, with
// `columns` a multiple of `observations`. An index is an element of `to`.
struct PermuteOperand {
  const double* from;
  const std::int32_t* orders;
  double* to;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t observations;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t row = index / columns;
    const std::int64_t column = index % columns;
    const std::int64_t first = column < observations ? 0 : observations;
    const std::int32_t source = orders[row / rows * observations + column - first];
    to[index] = from[row % rows * columns + first + source - 1];
  }
};

// `s` and `w` have a row for each test and a column for each permutation; `w` is null unless the
// score is a ratio. An index is a test. Afterwards |s| is the score, or 0 for what is not a test.
struct CountExceedances {
  double* s;
  const double* w;
  const double* thresholds;
  double* counts;
  std::int64_t tests;
  std::int64_t permutations;

  GPUSTATS_INLINE void operator()(std::int64_t test) const {
    const double threshold = thresholds[test];
    const std::int64_t end = tests * permutations;
    std::int32_t count = 0;
    if (std::isnan(threshold)) {
      for (std::int64_t i = test; i < end; i += tests) s[i] = 0;
    } else if (w == nullptr) {
      // This loop has no stores, so that its loads can overlap.
      for (std::int64_t b = 0; b < permutations; ++b) {
        count += std::fabs(s[test + b * tests]) >= threshold ? 1 : 0;
      }
    } else {
      for (std::int64_t i = test; i < end; i += tests) {
        const double score = s[i] * s[i] / w[i];
        s[i] = score;
        count += score >= threshold ? 1 : 0;
      }
    }
    counts[test] += count;
  }
};

// One round of finding each column's largest absolute value: element (lane, b) of `to` is that of
// rows lane, lane + lanes, ... of column b of `from`. An index is an element of `to`.
struct FoldMaxima {
  static constexpr std::int64_t kFanIn = 32;  // the most rows for one lane
  const double* from;
  double* to;
  std::int64_t rows;
  std::int64_t lanes;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const double* column = from + index / lanes * rows;
    const std::int64_t lane = index % lanes;
    double largest = 0;
    // The fixed count lets the loop be unrolled, and its loads overlap.
    for (std::int64_t step = 0; step < kFanIn; ++step) {
      const std::int64_t row = lane + step * lanes;
      const double value = row < rows ? std::fabs(column[row]) : 0;
      largest = value > largest ? value : largest;
    }
    to[index] = largest;
  }
};

}  // namespace gpustats::cuda
