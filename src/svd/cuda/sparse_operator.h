#pragma once

#include "runtime/cuda/device_context.h"
#include "svd/job.h"

namespace gpustats::cuda {

RunStats run(const LoadSparseJob& job, DeviceContext& context, Sink& sink, const CallContext& call);
RunStats run(const SparseOperatorJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
