#pragma once

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Backend::linkage() with all the distances on the device, or a memory error if they do not fit.
Report agglomerate(Session& session, const LinkageJob& job, Sink& sink, const Call& call);

}  // namespace gpustats::cuda
