#pragma once

#include <functional>

#include "pairwise/cuda/tile_kernel.h"
#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Queues on the compute stream whatever reads a finished tile.
using TileUse = std::function<void(const Tile& tile, const double* values)>;

// Runs an operation tile by tile, with upload, compute and download overlapped. However it ends,
// no thread is still at work afterwards.
Report run_pipeline(Session& session, const Pairing& job, const Operation& operation, Sink& sink,
                    const Call& call);
// The same for tiles that stay on the device.
Report run_pipeline(Session& session, const Pairing& job, const Operation& operation,
                    const TileUse& use, const Call& call);

}  // namespace gpustats::cuda
