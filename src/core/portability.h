#pragma once

// For code that is compiled for the GPU and for several instruction sets. It must always be
// inlined: the linker could otherwise hand an AVX-512 copy to a caller on any processor.
#ifdef __CUDACC__
#define GPUSTATS_INLINE __host__ __device__ __forceinline__
#else
#define GPUSTATS_INLINE inline __attribute__((always_inline))
#endif
