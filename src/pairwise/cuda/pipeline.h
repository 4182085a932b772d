#pragma once

#include <functional>

#include "pairwise/cuda/tile_kernel.h"
#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Queues on the compute stream whatever reads a finished tile.
using TileConsumer = std::function<void(const Tile& tile, const double* values)>;

// Runs an operation tile by tile, with upload, compute and download overlapped. However it ends,
// no thread is still at work afterwards.
RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& job, const TileKernel& kernel,
                      Sink& sink, const CallContext& call);
// The same for tiles that stay on the device.
RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& job, const TileKernel& kernel,
                      const TileConsumer& consumer, const CallContext& call);

}  // namespace gpustats::cuda
