#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>

#include "base/numeric.h"
#include "base/portability.h"
#include "runtime/cuda/check.h"

// The default way to write a kernel: a functor with a GPUSTATS_INLINE operator()(std::int64_t),
// whose calls are independent of each other. The fake CUDA of the tests runs the same functor in a
// loop. Any host code may call for_each_index(), once a .cu file has instantiated it with
// GPUSTATS_KERNEL(the functor's type).
namespace gpustats::cuda {

// Queues functor(0), ..., functor(count - 1). If that fails, the error says "Can't <action>".
template <class Functor>
void for_each_index(const Functor& functor, std::int64_t count, cudaStream_t stream,
                    const char* action = "compute on the GPU");

// Adds 1 to a counter that a functor's calls share, and returns its previous value. It is atomic
// only on the GPU.
GPUSTATS_INLINE std::uint32_t fetch_and_increment(std::uint32_t* counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, 1U);
#else
  return (*counter)++;
#endif
}

// Lowers a minimum that a functor's calls share to at most `value`, and returns what it was before.
// It is atomic only on the GPU.
GPUSTATS_INLINE std::uint64_t fetch_and_lower(std::uint64_t* minimum, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicMin(reinterpret_cast<unsigned long long*>(minimum), value);
#else
  const std::uint64_t before = *minimum;
  *minimum = std::min(before, value);
  return before;
#endif
}

#ifdef __CUDACC__

template <class Functor>
__global__ void index_kernel(const Functor functor, std::int64_t first, std::int64_t end) {
  const std::int64_t i = first + std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < end) functor(i);
}

template <class Functor>
void for_each_index(const Functor& functor, std::int64_t count, cudaStream_t stream,
                    const char* action) {
  constexpr int kBlockSize = 256;
  // Keeps a launch short: the slowest functor, a norm, takes about 0.1 s for this many indices on a
  // GPU whose doubles run at 1/64 of the rate of floats.
  constexpr std::int64_t kIndicesPerLaunch = 4 * kMiB;
  for (std::int64_t first = 0; first < count; first += kIndicesPerLaunch) {
    const std::int64_t end = std::min(first + kIndicesPerLaunch, count);
    const auto blocks = static_cast<unsigned>(ceil_div(end - first, kBlockSize));
    index_kernel<<<blocks, kBlockSize, 0, stream>>>(functor, first, end);
    check(cudaGetLastError(), action);
  }
}

#define GPUSTATS_KERNEL(...) \
  template void for_each_index(const __VA_ARGS__&, std::int64_t, cudaStream_t, const char*)

#endif

}  // namespace gpustats::cuda
