#pragma once

#include <cstdint>
#include <functional>

#include "association/correlation_columns.h"
#include "pairwise/pairwise.h"

namespace gpustats {

struct PairLimits {
  double threshold;
  std::int64_t top;        // for each variable of x, which has as many partners; 0 for no such cut
  std::int64_t max_pairs;  // that the threshold alone may let through
};

// The columns of the result. Variables are counted from 1.
struct PairTable {
  std::int32_t* x;
  std::int32_t* y;
  double* r;
  std::int32_t* rows;
  double* p;
};

struct CorPairsResult {
  Outcome outcome;
  bool too_many;  // and so there is no table
};

// The pairs of some `variables` of x. The design must have a basis, if only the constant. Within x,
// a threshold alone gives each pair once. The table is in the order of x, and then the strongest
// first.
CorPairsResult compute_cor_pairs(Backend& backend, const Correlations& wanted,
                                 const PreparedColumns& prepared, Range variables,
                                 const PairLimits& limits,
                                 const std::function<PairTable(std::int64_t rows)>& new_table,
                                 const CallContext& call);

}  // namespace gpustats
