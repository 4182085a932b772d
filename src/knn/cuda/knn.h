#pragma once

#include "knn/job.h"
#include "knn/top_k.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// A warp selects for one query, so tiles must be wide to fill the device.
constexpr std::int64_t kStripQueries = 2048;

// The lists of a selection among the cells that an operation computes.
RunStats find_top_k(DeviceContext& context, const TopK& top_k, const PairwiseProblem& problem,
                    TileKernel kernel, Sink& sink, const CallContext& call);

// Finds neighbours by the fastest way that the job and the memory allow: the filter, exact
// tiles selected from on the device, or exact tiles selected from on the host.
RunStats run(const NeighbourJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
