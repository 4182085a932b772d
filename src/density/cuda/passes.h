#pragma once

#include "density/job.h"
#include "runtime/cuda/device_context.h"

// The jobs of density/job.h on the GPU.
namespace gpustats::cuda {

RunStats run(const RadiusJob& job, DeviceContext& context, Sink& sink, const CallContext& call);
RunStats run(const LightestEdgesJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
