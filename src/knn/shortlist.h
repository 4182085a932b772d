#pragma once

#include <cstdint>

#include "base/portability.h"

// What a query keeps while the prefilter goes through the references, on the CPU or the GPU.

namespace gpustats {

// A reference that has reached a query's threshold.
struct alignas(8) Candidate {
  float score;
  std::int32_t position;  // in the order of the search
};

// Doubling the references seen adds about k candidates. The rest allows for ties.
constexpr std::int64_t candidate_capacity(std::int64_t k) { return 512 + 4 * k; }

// One query's candidates, and a heap of the k highest least_score()s so far, which starts as all
// -Inf. The elements of both arrays are `stride` apart.
struct Shortlist {
  Candidate* candidates;
  float* heap;
  std::int32_t k;
  std::int64_t stride;

  [[nodiscard]] GPUSTATS_INLINE Candidate& operator[](std::int32_t i) const {
    return candidates[i * stride];
  }
  [[nodiscard]] GPUSTATS_INLINE float kth_score() const { return heap[0]; }

  // Takes a least_score(), and returns whether it is among the k highest.
  GPUSTATS_INLINE bool offer(float score) const {
    if (!(score > heap[0])) return false;
    std::int32_t hole = 0;
    for (std::int32_t child = 1; child < k; child = 2 * hole + 1) {
      const float left = heap[child * stride];
      const float right = child + 1 < k ? heap[(child + 1) * stride] : left;
      const float lower = right < left ? right : left;
      // It goes on to a leaf even once the order holds, which is quicker than a mispredicted exit.
      heap[hole * stride] = score < lower ? score : lower;
      score = lower < score ? score : lower;
      hole = child + static_cast<std::int32_t>(right < left);
    }
    heap[hole * stride] = score;
    return true;
  }

  // Drops those of the first `count` candidates that are under the threshold, and returns how many
  // are left.
  [[nodiscard]] GPUSTATS_INLINE std::int32_t prune(std::int32_t count, float threshold) const {
    std::int32_t kept = 0;
    for (std::int32_t i = 0; i < count; ++i) {
      const Candidate candidate = (*this)[i];
      (*this)[kept] = candidate;
      kept += static_cast<std::int32_t>(candidate.score >= threshold);
    }
    return kept;
  }
};

}  // namespace gpustats
