#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "runtime/cuda/handles.h"
#include "runtime/tile_plan.h"

// The device buffers that a TilePlan needs.
namespace gpustats::cuda {

struct WorkspaceBuffer {
  DeviceMemory memory;
  std::int64_t bytes = 0;
};

// The device buffers of a plan, and a spare one. They are kept between calls, since allocating and
// freeing them would take longer than a small job.
class Workspace {
 public:
  // Whether the buffers are large enough for the plan already, and total at most `budget` bytes.
  [[nodiscard]] bool holds(const TilePlan& plan, std::int64_t budget) const;
  // Grows the buffers that are too small for the plan. If the total would then exceed `budget`, all
  // are freed first.
  void reserve(const TilePlan& plan, std::int64_t budget);
  void release() { buffers_ = {}; }
  [[nodiscard]] std::int64_t bytes() const;

  // Swaps the spare buffer, which may be empty. No plan uses it: it is DeviceArena's cached buffer.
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
  // The buffers are separate allocations, so that compute-sanitizer sees a kernel overrun one.
  enum { kLeft, kRight, kPartials, kSpare, kFirstTile, kBuffers = kFirstTile + kTileBuffers };
  using Sizes = std::array<std::int64_t, kBuffers>;

  static Sizes sizes_of(const TilePlan& plan);
  // The bytes held once every buffer that is too small for the plan has grown.
  [[nodiscard]] std::int64_t bytes_after_growing(const TilePlan& plan) const;

  std::array<WorkspaceBuffer, kBuffers> buffers_;
};

}  // namespace gpustats::cuda
