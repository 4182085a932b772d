#pragma once

#include <functional>

#include "pairwise/cuda/tile_kernel.h"
#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

// The GPU's pipeline for pairwise problems, which keeps to a memory budget and can be interrupted.
namespace gpustats::cuda {

// Queues a copy or a kernel that reads a finished tile, on the compute stream. It takes the place
// of the download, as in clustering, kNN and the search for correlated pairs.
using TileConsumer = std::function<void(const Tile& tile, const double* values)>;

// Computes a problem tile by tile, with upload, compute and download overlapped. However it ends,
// no thread is still at work afterwards.
RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& problem,
                      const TileKernel& kernel, Sink& sink, const CallContext& call);
// As above, but each finished tile stays on the device and goes to `consumer`.
RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& problem,
                      const TileKernel& kernel, const TileConsumer& consumer,
                      const CallContext& call);

}  // namespace gpustats::cuda
