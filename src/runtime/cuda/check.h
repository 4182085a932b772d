#pragma once

#include <cuda_runtime_api.h>

// Turns the statuses of CUDA and its libraries into exceptions.
namespace gpustats::cuda {

// Throws "Can't <action>: <CUDA's reason>. <remedy>" unless `status` is success.
void check(cudaError_t status, const char* action);

// As check(), for a status of cuBLAS or cuSOLVER, where 0 is success.
void check_library(const char* library, int status, bool out_of_memory, const char* action);

}  // namespace gpustats::cuda
