#pragma once

#include <cstdint>

#include "association/statistic.h"
#include "base/pairwise_problem.h"
#include "base/permutations.h"
#include "knn/top_k.h"
#include "runtime/job.h"
#include "runtime/output.h"

// The jobs that compute a statistic for each pair of variables.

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

  // The inner products of the first `observations` values of the prepared columns, from which a
  // statistic may start.
  [[nodiscard]] PairwiseProblem observations() const {
    const Range columns{0, params.observations};
    return {problem.left.block({0, problem.left.rows}, columns),
            problem.right.block({0, problem.right.rows}, columns), problem.layout,
            problem.arithmetic};
  }
};

// Finds the correlations that are largest in absolute value, and sends one of these to the sink:
//   top > 0   The `top` largest of each column, as a list of Neighbours at the distance 1 - |r|.
//             The layout must be dense.
//   top = 0   The offsets in the result of all with |r| >= threshold, in any order, in consecutive
//             runs. A symmetric problem gives only those below the diagonal.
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

// Scores test (i, j) under each permutation p, in double precision. With n observations, let
//   s = sum over k < n of left[i, k] right[j, p[k]]
//   w = sum over k < n of left[i, n + k] right[j, n + p[k]]
// The score is |s| if the operands have n columns, and s^2 / w if they have 2 n. The job gives the
// number of scores that reach each test's threshold, and each permutation's largest score. A pair
// whose threshold is NaN is not a test, and takes no part in either.
struct ExceedanceJob {
  static constexpr const char* kName = "exceedances";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  MatrixView left;  // both are dense doubles, stored by row
  MatrixView right;
  Permutations permutations;
  const double* thresholds;  // left.rows x right.rows
  // Both start as zeros. `counts` is the memory of the sink, which the CPU adds to directly.
  OutputView<double> counts;
  OutputView<double> maxima;

  [[nodiscard]] bool is_ratio() const { return left.columns > permutations.size; }
};

static_assert(has_abi_size<AssociationJob>(200) && has_abi_size<CorPairsJob>(216) &&
              has_abi_size<ExceedanceJob>(192));

RunStats run_on_cpu(const AssociationJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const CorPairsJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const ExceedanceJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
