#pragma once

#include "base/pairwise_problem.h"
#include "runtime/job.h"

namespace gpustats {

// Computes the distances between the rows of the problem's two operands, and sends them to the
// sink.
struct DistanceJob {
  static constexpr const char* kName = "distance";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  PairwiseProblem problem;
  const char* metric;  // a kName from distance/metrics.h
  double p;            // Minkowski's power
  double missing;      // R's NA, for pairs with no usable column
  double max_abs = 0;  // for float32: the largest finite absolute value in the operands

  // The job for a range of the result's columns.
  [[nodiscard]] DistanceJob for_columns(Range columns) const {
    return {problem.for_columns(columns), metric, p, missing, max_abs};
  }
};
static_assert(has_abi_size<DistanceJob>(168));

RunStats run_on_cpu(const DistanceJob& job, Sink& sink, const CallContext& call);

// The type in which a GPU holds the operands of distances that are computed in `arithmetic`.
constexpr DType stored_for_distances(DType arithmetic) {
  return arithmetic == DType::float32 ? DType::float_pair : arithmetic;
}

}  // namespace gpustats
