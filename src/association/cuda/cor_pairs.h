#pragma once

#include "association/job.h"
#include "runtime/cuda/device_context.h"

// Runs a CorPairsJob on the GPU.

namespace gpustats::cuda {

RunStats run(const CorPairsJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
