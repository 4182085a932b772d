#pragma once

#include "hclust/job.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Holds all the distances on the device. It is a memory error if they do not fit.
RunStats run(const HclustJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
