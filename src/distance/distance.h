#pragma once

#include <functional>

#include "distance/source.h"
#include "runtime/device.h"

// The part of computing distances that is the same on both devices: empty shapes, the choice of
// arithmetic, and R's warnings.
namespace gpustats {

// Changes a float32 job to float64 unless the metric and the data allow floats, and sets `max_abs`.
void choose_arithmetic(DistanceJob& job, const CallContext& call);

// Runs any computation that starts from the distances of `job`. Calls choose_arithmetic() and then
// `run`, and adds the arithmetic and the binary metric's warning to the stats that `run` returns.
RunStats run_with_metric(DistanceJob& job, const CallContext& call,
                         const std::function<RunStats()>& run);

// The same for a source of any kind. Stored distances have no arithmetic to choose.
inline RunStats run_with_source(DistanceSource& source, const CallContext& call,
                                const std::function<RunStats()>& run) {
  return source.kind == DistanceSource::Kind::points ? run_with_metric(source.job, call, run)
                                                     : run();
}

// Whether neither operand holds an infinity. An infinite distance can then only be an overflow.
bool has_no_infinity(const PairwiseProblem& problem, const CallContext& call);

// Computes a range of the result's columns. The arithmetic and the warning are decided from the
// whole operands, so that all ranges of one result agree.
RunStats compute_distances(const JobRunner<DistanceJob>& device, DistanceJob job, Range columns,
                           Sink& sink, const CallContext& call);

}  // namespace gpustats
