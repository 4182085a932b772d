#pragma once

// Macros that hide the differences between nvcc, g++, clang and MSVC.

// Marks a function that is compiled for the GPU and for several instruction sets. It must always be
// inlined: the linker could otherwise hand an AVX-512 copy to a caller on any processor.
#ifdef __CUDACC__
#define GPUSTATS_INLINE __host__ __device__ __forceinline__
#elif defined(_MSC_VER)
#define GPUSTATS_INLINE __forceinline
#else
#define GPUSTATS_INLINE inline __attribute__((always_inline))
#endif

// Marks a long function that the GPU is not to inline, so that a kernel has one copy of it and not
// one for each pair that a thread holds.
#ifdef __CUDA_ARCH__
#define GPUSTATS_LONG_ROUTINE __host__ __device__ __noinline__
#else
#define GPUSTATS_LONG_ROUTINE GPUSTATS_INLINE
#endif

// Unrolls a loop of a few iterations, which g++ would not do by itself at -O2.
#if defined(__CUDACC__) || defined(_MSC_VER)
#define GPUSTATS_UNROLL
#else
#define GPUSTATS_UNROLL _Pragma("GCC unroll 16")
#endif

// Unrolls a long loop on the GPU, so that a thread has several loads under way at once.
#ifdef __CUDA_ARCH__
#define GPUSTATS_OVERLAP_LOADS _Pragma("unroll 8")
#else
#define GPUSTATS_OVERLAP_LOADS
#endif

// Exports a function that is looked up in its library by name.
#ifdef _WIN32
#define GPUSTATS_EXPORT extern "C" __declspec(dllexport)
#else
#define GPUSTATS_EXPORT extern "C" __attribute__((visibility("default")))
#endif
