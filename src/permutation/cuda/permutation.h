#pragma once

#include "permutation/job.h"
#include "runtime/cuda/device_context.h"

// The jobs of the permutation tests on the GPU.
namespace gpustats::cuda {

RunStats run(const QuadraticFormsJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);
RunStats run(const PermutedProductsJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
