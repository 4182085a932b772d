#pragma once

#include "association/job.h"
#include "runtime/cuda/device_context.h"

// Runs an ExceedanceJob on the GPU.

namespace gpustats::cuda {

RunStats run(const ExceedanceJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
