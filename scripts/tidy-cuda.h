#pragma once

// What nvcc declares by itself, so that clang-tidy can read .cu files whatever the toolkit's
// version. clang's own CUDA headers know only the toolkits that were out before it.

// NOLINTBEGIN(clang-diagnostic-reserved-*, readability-identifier-naming)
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
template <class T>
__device__ T __ldcg(const T*);
template <class T>
__device__ T __shfl_sync(unsigned, T, int);
template <class T>
__device__ T __shfl_xor_sync(unsigned, T, int);
template <class T>
__device__ T atomicAdd(T*, T);
__device__ int __all_sync(unsigned, int);
__device__ int __any_sync(unsigned, int);
__device__ unsigned __ballot_sync(unsigned, int);
__device__ int __syncthreads_or(int);
__device__ void __syncwarp(unsigned = ~0U);
__device__ void __threadfence();
__device__ int __double2hiint(double);
__device__ double __hiloint2double(int, int);
__device__ float __int_as_float(int);
__device__ int __ffs(int);
__device__ int __popc(unsigned);
__device__ long long clock64();
__device__ int min(int, int);
__device__ int max(int, int);
__device__ float fmaf(float, float, float);
__device__ float fmaxf(float, float);
__device__ void* memcpy(void*, const void*, size_t);
// NOLINTEND(clang-diagnostic-reserved-*, readability-identifier-naming)
