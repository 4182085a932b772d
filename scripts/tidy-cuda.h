#pragma once

// What nvcc declares by itself, so that clang-tidy can read .cu files whatever the toolkit's
// version. clang's own CUDA headers know only the toolkits that were out before it.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __CUDACC__
#include <__clang_cuda_builtin_vars.h>
#include <cuda_runtime_api.h>
#undef __noinline__
__device__ double fma(double, double, double);
__device__ double sqrt(double);

// cuBLAS brings half-precision device code, which we do not use, if it believes that this is nvcc.
#undef __CUDACC__
#include <cublas_v2.h>
#define __CUDACC__

#include <cstdlib>

extern "C" cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}
template <class T>
cudaError_t cudaMalloc(T**, size_t);
template <class T>
__device__ T __ldg(const T*);
__device__ int min(int, int);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
