#pragma once

#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/handles.h"

namespace gpustats::cuda {

// Scoped device allocations outside the Workspace, for what a job keeps on the device. They count
// against the budget, so that tile plans get that much less, and go back to the pool with the
// arena.
class DeviceArena {
 public:
  DeviceArena(DeviceContext& context, const Resources& resources)
      : context_(context), resources_(resources) {}
  DeviceArena(const DeviceArena&) = delete;
  DeviceArena& operator=(const DeviceArena&) = delete;
  ~DeviceArena() { clear(); }

  // The caller must have checked that DeviceContext::available_bytes() allows the allocation.
  template <class T>
  T* allocate(std::int64_t count) {
    buffers_.push_back(context_.allocate(count * kBytes<T>, resources_));
    context_.reserve(count * kBytes<T>);
    return static_cast<T*>(buffers_.back().memory.get());
  }

  // allocate() after DeviceContext::require_memory().
  template <class T>
  T* allocate_or_throw(std::int64_t count) {
    context_.require_memory(count * kBytes<T>, resources_);
    return allocate<T>(count);
  }

  // allocate(), or null if it would leave tile plans under a quarter of the available memory.
  void* allocate_if_room(std::int64_t bytes) {
    const bool fits = bytes + kMinDeviceBytes <= context_.available_bytes(resources_) / 4 * 3;
    return fits ? allocate<char>(bytes) : nullptr;
  }

  // Frees all that was allocated. An exception may leave work queued on any stream, so then the
  // blocks go to cudaFree(), which waits for it.
  void clear() noexcept {
    if (buffers_.empty()) return;
    const bool is_idle = std::uncaught_exceptions() == 0 &&
                         cudaStreamSynchronize(context_.compute_stream()) == cudaSuccess;
    for (WorkspaceBuffer& buffer : buffers_) {
      context_.unreserve(buffer.bytes);
      if (is_idle) context_.recycle(std::move(buffer));
    }
    buffers_.clear();
  }

 private:
  DeviceContext& context_;
  Resources resources_;
  std::vector<WorkspaceBuffer> buffers_;
};

}  // namespace gpustats::cuda
