#pragma once

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Backend::linkage() with all the distances on the device, or a memory error if they do not fit.
RunStats agglomerate(DeviceContext& context, const HclustJob& job, Sink& sink,
                     const CallContext& call);

}  // namespace gpustats::cuda
