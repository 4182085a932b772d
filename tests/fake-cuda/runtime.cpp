// The CUDA runtime, on the host: device memory is malloc's, and every stream's work is done at
// once. With the kernels it turns the host code of the cuda/ folders into a library that needs no
// GPU.
//   FAKE_CUDA_BUSY        the ids of the GPUs that are in another program's exclusive use, as "0 2"
//   FAKE_CUDA_MEMORY      the card's bytes
//   FAKE_CUDA_INTEGRATED  if set, they are the host's, and page cache leaves none of them free
//   FAKE_CUDA_TIMEOUT     once set, a launch has timed out, which ends CUDA for the process

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "one_process.h"
#include "platform/nvidia_driver.h"
#include "settings.h"

namespace {

std::atomic<int> current_device{0};

cudaError_t start() {
  abort_if_forked();
  static const int status = gpustats::ask_nvidia_driver().status;
  static std::atomic<bool> ended{false};
  if (!setting("FAKE_CUDA_TIMEOUT", "").empty()) ended = true;
  if (ended) return cudaErrorLaunchTimeout;
  const bool busy =
      setting("FAKE_CUDA_BUSY", "").find(std::to_string(current_device)) != std::string::npos;
  return busy ? cudaErrorDevicesUnavailable : static_cast<cudaError_t>(status);
}

bool is_integrated() { return !setting("FAKE_CUDA_INTEGRATED", "").empty(); }

template <class Handle>
cudaError_t allocate(Handle* handle, size_t bytes) {
  *handle = static_cast<Handle>(std::malloc(bytes));
  return *handle == nullptr ? cudaErrorMemoryAllocation : start();
}

cudaError_t release(void* handle) {
  std::free(handle);
  return start();
}

// Only the calling thread allocates device memory.
std::map<void*, size_t> device_blocks;
size_t device_bytes = 0;

size_t card_bytes() { return std::stoull(setting("FAKE_CUDA_MEMORY", "1073741824")); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return start();
}
cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return start();
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*status*/) { return "the fake says no"; }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrClockRate ? 1'000'000 : 2;
  if (attribute == cudaDevAttrIntegrated) *value = is_integrated() ? 1 : 0;
  if (attribute == cudaDevAttrSingleToDoublePrecisionPerfRatio)
    *value = std::stoi(setting("FAKE_CUDA_DOUBLE_RATIO", "2"));
  // It needs no context, and so works on a GPU that is busy.
  return start() == cudaErrorDevicesUnavailable ? cudaSuccess : start();
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = card_bytes();
  *free = is_integrated() ? 0 : *total - device_bytes;
  return start();
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (device_bytes + bytes > card_bytes()) return cudaErrorMemoryAllocation;
  const cudaError_t status = allocate(memory, bytes);
  device_blocks[*memory] = bytes;
  device_bytes += bytes;
  return status;
}

cudaError_t cudaFree(void* memory) {
  device_bytes -= device_blocks[memory];
  device_blocks.erase(memory);
  return release(memory);
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) { return allocate(memory, bytes); }
cudaError_t cudaFreeHost(void* memory) { return release(memory); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t) {
  std::memcpy(to, from, bytes);
  return start();
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  std::memset(to, value, bytes);
  return start();
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind, cudaStream_t) {
  for (size_t line = 0; line < height; ++line) {
    std::memcpy(static_cast<char*>(to) + line * to_pitch,
                static_cast<const char*>(from) + line * from_pitch, width);
  }
  return start();
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return allocate(stream, 1);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return release(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return start(); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return allocate(event, 1); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return release(event); }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return start(); }
cudaError_t cudaEventQuery(cudaEvent_t) { return start(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return start(); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
  *milliseconds = 0;
  return start();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
