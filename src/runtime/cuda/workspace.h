#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "runtime/cuda/handles.h"
#include "runtime/tile_plan.h"

namespace gpustats::cuda {

struct DeviceBuffer {
  DeviceMemory memory;
  std::int64_t bytes = 0;
};

// The device buffers of a plan, and a spare one. They are kept between calls, since allocating and
// freeing them would take longer than a small job.
class Workspace {
 public:
  // Whether the plan can run as things stand, with no more than `budget` bytes held.
  [[nodiscard]] bool holds(const Plan& plan, std::int64_t budget) const;
  void reserve(const Plan& plan, std::int64_t budget);
  void release() { buffers_ = {}; }
  [[nodiscard]] std::int64_t bytes() const;

  // No plan uses it. It may be empty.
  DeviceBuffer exchange_spare(DeviceBuffer other) {
    return std::exchange(buffers_[kSpare], std::move(other));
  }

  [[nodiscard]] void* left() const { return buffers_[kLeft].memory.get(); }
  [[nodiscard]] void* right() const { return buffers_[kRight].memory.get(); }
  [[nodiscard]] void* carry() const { return buffers_[kCarry].memory.get(); }
  [[nodiscard]] double* tile(std::int64_t index) const {
    return static_cast<double*>(buffers_[kFirstTile + index].memory.get());
  }

 private:
  // Separate allocations, so that compute-sanitizer sees a kernel stray from one.
  enum { kLeft, kRight, kCarry, kSpare, kFirstTile, kBuffers = kFirstTile + kTileBuffers };
  using Sizes = std::array<std::int64_t, kBuffers>;

  static Sizes sizes_of(const Plan& plan);
  // The bytes held once every buffer that is too small for the plan has grown.
  [[nodiscard]] std::int64_t bytes_after_growing(const Plan& plan) const;

  std::array<DeviceBuffer, kBuffers> buffers_;
};

}  // namespace gpustats::cuda
