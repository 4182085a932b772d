#pragma once

#include "association/correlation_columns.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"

// Correlation and covariance matrices, with the rules of cor() and cov() for NA and warnings.

namespace gpustats {

struct CorrelationResult {
  RunStats stats;
  bool no_deviation;  // whether cor() would warn that a standard deviation is zero
};

// The columns of the matrix to compute.
struct ColumnSelection {
  Range columns;
  Layout layout;  // dense, or within x symmetric: see PairwiseProblem::for_columns()
  // Whether the user asked for pairwise deletion, even if no value is missing. cor() then does not
  // force the diagonal to 1.
  bool pairwise;
};

// Computes some columns of the matrix of cor() or cov(), which has a row for each variable of x.
CorrelationResult compute_correlations(const Device& device, const CorrelationColumns& prepared,
                                       const ColumnSelection& selection, MemorySink& result,
                                       const CallContext& call);

}  // namespace gpustats
