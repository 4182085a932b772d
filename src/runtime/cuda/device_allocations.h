#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "runtime/cuda/device_arena.h"
#include "runtime/cuda_abi.h"

namespace gpustats::cuda {

// Owns the memory behind the package's DeviceBuffers, keyed by its address. Lifetime, in
// runtime/cuda_abi.h, has the rules of allocate().
class DeviceAllocations {
 public:
  void* allocate(DeviceContext& context, std::int64_t bytes, Lifetime lifetime,
                 const Resources& resources) {
    context.make_current();
    if (lifetime == Lifetime::call) {
      if (bytes > context.available_bytes(resources) / 4 * 3) return nullptr;
      auto arena = std::make_unique<DeviceArena>(context, resources);
      void* data = arena->allocate<char>(bytes);
      per_call_.emplace(data, std::move(arena));
      return data;
    }
    context.require_memory(bytes, resources);
    WorkspaceBuffer block = context.allocate(bytes, resources);
    void* data = block.memory.get();
    persistent_.emplace(data, Allocation{std::move(block), context.device()});
    persistent_bytes_ += bytes;
    return data;
  }

  // `context` is null if none is open.
  void free(const void* data, DeviceContext* context) noexcept {
    per_call_.erase(data);
    const auto entry = persistent_.find(data);
    if (entry == persistent_.end()) return;
    auto& [block, device] = entry->second;
    persistent_bytes_ -= block.bytes;
    if (context != nullptr && context->device() == device) context->recycle(std::move(block));
    persistent_.erase(entry);
  }

  // Allocations of Lifetime::call refer to their DeviceContext, and must go before it does.
  void free_per_call() noexcept { per_call_.clear(); }

  [[nodiscard]] std::int64_t persistent_bytes() const { return persistent_bytes_; }

 private:
  struct Allocation {
    WorkspaceBuffer block;
    int device;
  };

  std::map<const void*, std::unique_ptr<DeviceArena>> per_call_;
  // Persistent allocations outlast a DeviceContext, and may be on any device.
  std::map<const void*, Allocation> persistent_;
  std::int64_t persistent_bytes_ = 0;
};

}  // namespace gpustats::cuda
