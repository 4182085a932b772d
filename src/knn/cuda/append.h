#pragma once

#include <cstdint>

#include "knn/cuda/prefilter_kernels.h"

// The epilogue of the prefilter's kernels. Only .cu files may include this.

namespace gpustats::cuda {

// Appends to the candidates those of a thread's kQueries by kReferences scores that pass. The four
// functions give score(j, i), threshold(j), query(j) and position(i), and are called with
// constants.
template <int kQueries, int kReferences, class Score, class Threshold, class Query, class Position>
__device__ __forceinline__ void append_passing(const Search& search, Score score,
                                               Threshold threshold, Query query,
                                               Position position) {
  unsigned passing_queries = 0;
#pragma unroll
  for (int j = 0; j < kQueries; ++j) {
    float best = score(j, 0);
#pragma unroll
    for (int i = 1; i < kReferences; ++i) best = fmaxf(best, score(j, i));
    passing_queries |= best >= threshold(j) ? 1U << j : 0;
  }
  if (passing_queries == 0) return;

  // All the places are claimed before any is used, so that the atomic operations overlap.
  int places[kQueries];
#pragma unroll
  for (int j = 0; j < kQueries; ++j) {
    if ((passing_queries >> j & 1) == 0) continue;
    int count = 0;
#pragma unroll
    for (int i = 0; i < kReferences; ++i) count += score(j, i) >= threshold(j) ? 1 : 0;
    places[j] = atomicAdd(search.states.counts + query(j), count);
  }
#pragma unroll
  for (int j = 0; j < kQueries; ++j) {
    if ((passing_queries >> j & 1) == 0) continue;
    const Shortlist list = search.shortlist(query(j));
    int place = places[j];
#pragma unroll
    for (int i = 0; i < kReferences; ++i) {
      if (score(j, i) >= threshold(j) && place < search.states.capacity)
        list[place++] = {score(j, i), position(i)};
    }
  }
}

}  // namespace gpustats::cuda
