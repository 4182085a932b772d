#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "runtime/cuda/handles.h"
#include "runtime/tile_plan.h"

namespace gpustats::cuda {

struct WorkspaceBuffer {
  DeviceMemory memory;
  std::int64_t bytes = 0;
};

// The device buffers of a plan, and a spare one. They are kept between calls, since allocating and
// freeing them would take longer than a small job.
class Workspace {
 public:
  // Whether the plan can run as things stand, with no more than `budget` bytes held.
  [[nodiscard]] bool holds(const TilePlan& plan, std::int64_t budget) const;
  void reserve(const TilePlan& plan, std::int64_t budget);
  void release() { buffers_ = {}; }
  [[nodiscard]] std::int64_t bytes() const;

  // No plan uses it. It may be empty.
  WorkspaceBuffer exchange_spare(WorkspaceBuffer other) {
    return std::exchange(buffers_[kSpare], std::move(other));
  }

  [[nodiscard]] void* left() const { return buffers_[kLeft].memory.get(); }
  [[nodiscard]] void* right() const { return buffers_[kRight].memory.get(); }
  [[nodiscard]] void* partials() const { return buffers_[kPartials].memory.get(); }
  [[nodiscard]] double* tile(std::int64_t index) const {
    return static_cast<double*>(buffers_[kFirstTile + index].memory.get());
  }

 private:
  // Separate allocations, so that compute-sanitizer sees a kernel stray from one.
  enum { kLeft, kRight, kPartials, kSpare, kFirstTile, kBuffers = kFirstTile + kTileBuffers };
  using Sizes = std::array<std::int64_t, kBuffers>;

  static Sizes sizes_of(const TilePlan& plan);
  // The bytes held once every buffer that is too small for the plan has grown.
  [[nodiscard]] std::int64_t bytes_after_growing(const TilePlan& plan) const;

  std::array<WorkspaceBuffer, kBuffers> buffers_;
};

}  // namespace gpustats::cuda
