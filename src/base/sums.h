#pragma once

#include <cstdint>

#include "base/portability.h"

// Sums and dot products of doubles, added in the same order on the CPU and the GPU.
namespace gpustats {

// term(0) + ... + term(count - 1), in four lanes for speed and in chunks to keep rounding errors
// small.
template <class Term>
GPUSTATS_INLINE double sum_of(std::int64_t count, Term term) {
  constexpr std::int64_t kChunkTerms = 4096;
  double total = 0;
  for (std::int64_t i = 0; i < count;) {
    const std::int64_t end = count - i < kChunkTerms ? count : i + kChunkTerms;
    double lanes[4] = {};
    for (; i + 4 <= end; i += 4) {
      lanes[0] += term(i);
      lanes[1] += term(i + 1);
      lanes[2] += term(i + 2);
      lanes[3] += term(i + 3);
    }
    for (; i < end; ++i) lanes[0] += term(i);
    total += (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
  }
  return total;
}

template <class A, class B>
GPUSTATS_INLINE double dot(A a, B b, std::int64_t count) {
  return sum_of(count, [&](std::int64_t i) { return a[i] * b[i]; });
}

}  // namespace gpustats
