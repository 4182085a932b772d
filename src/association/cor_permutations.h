#pragma once

#include "association/correlation.h"
#include "association/max_t.h"

// Permutation tests of correlations.

namespace gpustats {

// Computes the correlations, and their p-values when the rows of y are permuted. The variables must
// be dense, and their statistic the inner product. Within x, the diagonal is p.missing.
CorrelationResult permute_correlations(const Device& device, const Correlations& wanted,
                                       const Permutations& permutations, MemorySink& coefficients,
                                       const PermutedPValues& p, const CallContext& call);

}  // namespace gpustats
