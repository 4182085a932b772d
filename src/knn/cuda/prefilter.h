#pragma once

#include <cstdint>
#include <vector>

#include "knn/job.h"
#include "runtime/cuda/device_context.h"

// Neighbours by way of knn/prefilter_bound.h, which leaves few distances to be computed exactly.

namespace gpustats::cuda {

// How many queries to take at a time, or 0 if the filter does not suit the job or does not fit.
std::int64_t prefilter_batch_size(const DeviceContext& context, const NeighbourJob& job,
                                  const Resources& resources);

// Runs the job, except for the queries that it adds to `overflowed`: too many of their
// references passed, as with masses of ties, missing values, or gaps finer than floats can tell.
RunStats search_with_prefilter(DeviceContext& context, const NeighbourJob& job,
                               std::int64_t batch_size, Sink& sink,
                               std::vector<std::int64_t>& overflowed, const CallContext& call);

}  // namespace gpustats::cuda
