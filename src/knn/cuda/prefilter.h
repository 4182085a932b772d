#pragma once

#include <cstdint>
#include <vector>

#include "knn/job.h"
#include "runtime/cuda/device_context.h"

// The neighbour search with the prefilter. The bound of knn/prefilter_bound.h leaves a few
// candidates for each query, and only their distances are computed exactly.

namespace gpustats::cuda {

// The number of queries in a batch, or 0 if the prefilter does not suit the job or fit in memory.
std::int64_t prefilter_batch_size(const DeviceContext& context, const NeighbourJob& job,
                                  const Resources& resources);

// Runs the job, and appends to `overflowed` the queries that had too many candidates. Their lists
// in the sink are wrong, and the caller must overwrite them. Overflow comes of many ties, missing
// values, or differences too fine for floats.
RunStats search_with_prefilter(DeviceContext& context, const NeighbourJob& job,
                               std::int64_t batch_size, Sink& sink,
                               std::vector<std::int64_t>& overflowed, const CallContext& call);

}  // namespace gpustats::cuda
