#pragma once

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// The two operations of Backend on an AssociationJob.
RunStats associate(DeviceContext& context, const AssociationJob& job, Sink& sink,
                   const CallContext& call);
RunStats find_cor_pairs(DeviceContext& context, const CorPairsJob& job, Sink& sink,
                        const CallContext& call);

}  // namespace gpustats::cuda
