#pragma once

#include <functional>

#include "distance/job.h"
#include "runtime/device.h"

// What distances need on either device: empty shapes, the choice of arithmetic, and R's warnings.
namespace gpustats {

// Leaves the job in single precision only if the metric and the data allow it, and sets `largest`.
void choose_arithmetic(DistanceJob& job, const CallContext& call);

// For any job that starts from these distances. Calls choose_arithmetic() and then `run`, and
// completes the stats that it returns.
RunStats run_with_metric(DistanceJob& job, const CallContext& call,
                         const std::function<RunStats()>& run);

// Whether an infinite distance can only have come from overflow.
bool has_no_infinity(const PairwiseProblem& job, const CallContext& call);

// Some columns of the result. The arithmetic and the warning are decided by the whole job.
RunStats compute_distances(const JobRunner<DistanceJob>& device, DistanceJob job, Range columns,
                           Sink& sink, const CallContext& call);

}  // namespace gpustats
