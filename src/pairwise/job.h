#pragma once

#include "base/pairwise_problem.h"
#include "runtime/job.h"

namespace gpustats {

// Sends left %*% t(right) to the sink, in IEEE arithmetic: NA may come back as NaN.
struct ProductJob {
  static constexpr const char* kName = "product";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  PairwiseProblem problem;
};
static_assert(has_abi_size<ProductJob>(104));

RunStats run_on_cpu(const ProductJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
