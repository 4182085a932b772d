#pragma once

#include "base/pairwise_problem.h"
#include "runtime/job.h"
#include "runtime/output.h"

namespace gpustats {

// Sends left %*% t(right) to the sink, in IEEE arithmetic: NA may come back as NaN.
struct ProductJob {
  static constexpr const char* kName = "product";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  PairwiseProblem problem;
};
static_assert(has_abi_size<ProductJob>(136));

// The same product from the entries alone, for operands of which one or both has_implicit_zeros().
// Zero times anything is taken as zero. Its time follows the size of the result, and the number of
// `terms`: pairs of entries that share an index of the inner dimension.
struct SparseProductJob {
  static constexpr const char* kName = "sparse_product";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  PairwiseProblem problem;
  double terms;
  // The memory of the sink, which the CPU adds to directly.
  OutputView<double> result;
};
static_assert(has_abi_size<SparseProductJob>(160));

RunStats run_on_cpu(const ProductJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const SparseProductJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
