#pragma once

#include <cstdint>

#include "association/correlation_columns.h"
#include "runtime/device.h"
#include "runtime/output.h"

// The table of gpuCorPairs(): the pairs of variables whose correlations are largest in absolute
// value.

namespace gpustats {

struct PairLimits {
  double threshold;        // the minimum of |r|
  std::int64_t top;        // pairs for each variable of x, which must have so many; 0 for all
  std::int64_t max_pairs;  // the most candidates allowed if `top` is 0
};

struct CorPairsResult {
  RunStats stats;
  bool too_many;  // whether `max_pairs` was exceeded, in which case there is no table
};

// Finds the pairs of some `variables` of x, and allocates and fills the outputs i, j, r, n and
// p.value. i and j count from 1, and the rows are ordered by i and then by decreasing |r|. Within
// x, a threshold alone gives each pair once. `wanted.params` must have a basis, if only the
// constant.
CorPairsResult compute_cor_pairs(const Device& device, const CorrelationColumns& prepared,
                                 Range variables, const PairLimits& limits,
                                 const OutputAllocator& outputs, const CallContext& call);

}  // namespace gpustats
