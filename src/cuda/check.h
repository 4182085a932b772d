#pragma once

#include <cuda_runtime_api.h>

namespace gpustats::cuda {

// Throws "Can't <action>: <CUDA's reason>. <remedy>" unless `status` is success.
void check(cudaError_t status, const char* action);

}  // namespace gpustats::cuda
