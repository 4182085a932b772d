#pragma once

#include <array>
#include <cstdint>

#include "core/plan.h"
#include "cuda/handles.h"

namespace gpustats::cuda {

// The device buffers of a plan. They are kept between calls, since allocating and freeing them
// would take longer than a small job.
class Workspace {
 public:
  // Whether the plan can run as things stand, with no more than `budget` bytes held.
  [[nodiscard]] bool holds(const Plan& plan, std::int64_t budget) const;
  void reserve(const Plan& plan, std::int64_t budget);
  void release() { buffers_ = {}; }
  [[nodiscard]] std::int64_t bytes() const;

  [[nodiscard]] void* left() const { return buffers_[kLeft].memory.get(); }
  [[nodiscard]] void* right() const { return buffers_[kRight].memory.get(); }
  [[nodiscard]] void* carry() const { return buffers_[kCarry].memory.get(); }
  [[nodiscard]] double* tile(std::int64_t index) const {
    return static_cast<double*>(buffers_[kFirstTile + index].memory.get());
  }

 private:
  // Separate allocations, so that compute-sanitizer sees a kernel stray from one.
  enum { kLeft, kRight, kCarry, kFirstTile, kBuffers = kFirstTile + kTileBuffers };
  using Sizes = std::array<std::int64_t, kBuffers>;
  struct Buffer {
    DeviceMemory memory;
    std::int64_t bytes = 0;
  };

  static Sizes sizes_of(const Plan& plan);
  // The bytes held once every buffer that is too small for the plan has grown.
  [[nodiscard]] std::int64_t bytes_after_growing(const Plan& plan) const;

  std::array<Buffer, kBuffers> buffers_;
};

}  // namespace gpustats::cuda
