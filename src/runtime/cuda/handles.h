#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <type_traits>

#include "runtime/cuda/check.h"

// RAII owners of CUDA's memory, streams and events. A failure to free one is ignored, since it can
// only follow an error that has been reported.

namespace gpustats::cuda {

template <class Handle, cudaError_t (*kFree)(Handle)>
struct Deleter {
  void operator()(Handle handle) const noexcept { kFree(handle); }
};

template <class Handle, cudaError_t (*kFree)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Deleter<Handle, kFree>>;

using DeviceMemory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

inline DeviceMemory make_device_memory(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocate GPU memory");
  return DeviceMemory(memory);
}

// The memory is mapped, so that kernels can read it too, at the same address.
inline PinnedMemory make_pinned_memory(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "allocate transfer buffers");
  return PinnedMemory(memory);
}

enum class Priority { normal, high };

inline Stream make_stream(Priority level) {
  cudaStream_t stream = nullptr;
  const int priority = level == Priority::high ? -1 : 0;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority), "create a stream");
  return Stream(stream);
}

inline Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return Event(event);
}

inline void record_event(cudaEvent_t event, cudaStream_t stream) {
  check(cudaEventRecord(event, stream), "compute on the GPU");
}

inline bool is_complete(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status == cudaErrorNotReady) return false;
  check(status, "compute on the GPU");
  return true;
}

}  // namespace gpustats::cuda
