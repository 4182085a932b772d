#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/handles.h"

namespace gpustats::cuda {

// Scoped device allocations outside the Workspace, for what a job keeps on the device. They count
// against the budget, so that tile plans get that much less, and are freed with the arena. Work
// that an exception leaves queued may still use them, so that relies on cudaFree() waiting for it.
class DeviceArena {
 public:
  DeviceArena(DeviceContext& context, const Resources& resources)
      : context_(context), resources_(resources) {}
  DeviceArena(const DeviceArena&) = delete;
  DeviceArena& operator=(const DeviceArena&) = delete;
  ~DeviceArena() {
    free_cached();
    context_.unreserve(bytes_);
  }

  // The caller must have checked that DeviceContext::available_bytes() allows the allocation.
  template <class T>
  T* allocate(std::int64_t count) {
    context_.reserve(count * kBytes<T>, resources_);
    bytes_ += count * kBytes<T>;
    return static_cast<T*>(buffers_.emplace_back(make_device_memory(count * kBytes<T>)).get());
  }

  // allocate() after DeviceContext::require_memory().
  template <class T>
  T* allocate_or_throw(std::int64_t count) {
    context_.require_memory(count * kBytes<T>, resources_);
    return allocate<T>(count);
  }

  // Allocates the arena's one cached buffer, which the workspace keeps between calls, since a short
  // job would not repay cudaMalloc(). Null if it would leave tile plans under a quarter of the
  // available memory.
  void* allocate_cached(std::int64_t bytes) {
    require_invariant(!cached_.memory, "an arena has one cached buffer");
    const auto fits = [](std::int64_t wanted, std::int64_t available) {
      return wanted + kMinDeviceBytes <= available / 4 * 3;
    };
    WorkspaceBuffer spare = context_.workspace().exchange_spare({});
    const std::int64_t all_held = spare.bytes + context_.workspace().bytes();
    if (spare.bytes >= bytes && fits(all_held, context_.budget_left(resources_))) {
      context_.reserve_allocated(spare.bytes);
      cached_ = std::move(spare);
      return cached_.memory.get();
    }
    spare = {};
    if (!fits(bytes, context_.available_bytes(resources_))) return nullptr;
    context_.reserve(bytes, resources_);
    cached_.bytes = bytes;
    cached_.memory = make_device_memory(bytes);
    return cached_.memory.get();
  }

  // Returns the cached buffer to the workspace.
  void free_cached() noexcept {
    context_.unreserve(cached_.bytes);
    if (cached_.memory) context_.workspace().exchange_spare(std::move(cached_));
    cached_ = {};
  }

 private:
  DeviceContext& context_;
  Resources resources_;
  std::vector<DeviceMemory> buffers_;
  std::int64_t bytes_ = 0;
  WorkspaceBuffer cached_;
};

}  // namespace gpustats::cuda
