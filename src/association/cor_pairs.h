#pragma once

#include <cstdint>

#include "association/correlation_columns.h"
#include "runtime/device.h"
#include "runtime/output.h"

namespace gpustats {

struct PairLimits {
  double threshold;
  std::int64_t top;        // for each variable of x, which has as many partners; 0 for no such cut
  std::int64_t max_pairs;  // that the threshold alone may let through
};

struct CorPairsResult {
  RunStats stats;
  bool too_many;  // and so there is no table
};

// Makes a table with the columns i, j, r, n and p.value, in which variables count from 1.
// The pairs of some `variables` of x. The design must have a basis, if only the constant. Within x,
// a threshold alone gives each pair once. The table is in the order of x, and then the strongest
// first.
CorPairsResult compute_cor_pairs(const Device& device, const Correlations& wanted,
                                 const PreparedColumns& prepared, Range variables,
                                 const PairLimits& limits, const OutputAllocator& outputs,
                                 const CallContext& call);

}  // namespace gpustats
