#pragma once

#include "association/correlation_columns.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"

namespace gpustats {

struct CorrelationResult {
  RunStats stats;
  bool no_deviation;  // where cor() would warn of that
};

struct CorrelationColumns {
  Range columns;
  Layout layout;  // dense, or within x symmetric: see PairwiseProblem::for_columns()
  // Whether the user asked for that, gaps or none: cor() then no longer sets the diagonal to 1.
  bool pairwise;
};

// Some columns of the matrix of cor() or cov(), which has a row for each variable of x.
CorrelationResult compute_correlations(const Device& device, const Correlations& wanted,
                                       const PreparedColumns& prepared,
                                       const CorrelationColumns& part, MemorySink& result,
                                       const CallContext& call);

}  // namespace gpustats
