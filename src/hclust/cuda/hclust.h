#pragma once

#include "hclust/job.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Hierarchical clustering on the GPU. It keeps all distances in device memory, and throws
// Failure::memory if they do not fit.
RunStats run(const HclustJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
