#pragma once

#include "network/job.h"
#include "runtime/cuda/device_context.h"

// The jobs of co-expression networks on the GPU.
namespace gpustats::cuda {

RunStats run(const ConnectivityJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);
RunStats run(const TomJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
