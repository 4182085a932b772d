#pragma once

#include <cstdint>

#include "association/statistic.h"
#include "base/pairwise_problem.h"
#include "knn/top_k.h"
#include "runtime/job.h"

namespace gpustats {

// Sends a statistic of each pair of variables to the sink. Each row of the problem's operands is a
// variable's prepared column, and they are stored by row. Inner products are clamped to [-1, 1].
struct AssociationJob {
  static constexpr const char* kName = "association";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  PairwiseProblem problem;  // dense or symmetric
  StatParams params;
  PairStatistic statistic;
  std::int32_t padding = 0;

  [[nodiscard]] AssociationJob for_columns(Range columns) const {
    return {problem.for_columns(columns), params, statistic};
  }

  // The product that a statistic may start from.
  [[nodiscard]] PairwiseProblem observations() const {
    const Range columns{0, params.observations};
    return {problem.left.block({0, problem.left.rows}, columns),
            problem.right.block({0, problem.right.rows}, columns), problem.layout,
            problem.arithmetic};
  }
};

// Finds the strongest of a job's correlations, in one of two ways.
//   top > 0   Each column's `top` strongest, as a list of Neighbours at the distance 1 - |r|. The
//             layout must be dense.
//   top = 0   The offsets of all that reach the threshold, in any order, stored one run after
//             another. A symmetric job gives only those below the diagonal.
struct CorPairsJob {
  static constexpr const char* kName = "cor_pairs";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  AssociationJob correlations;
  std::int64_t top;
  double threshold;

  [[nodiscard]] TopK top_k() const {
    return {correlations.problem.shape(), top, Scores::correlations, correlations.params.missing};
  }
};

static_assert(has_abi_size<AssociationJob>(160) && has_abi_size<CorPairsJob>(176));

RunStats run_on_cpu(const AssociationJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const CorPairsJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
