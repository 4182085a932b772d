#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "runtime/cuda/handles.h"
#include "runtime/tile_plan.h"

// The device buffers that a TilePlan needs.
namespace gpustats::cuda {

struct WorkspaceBuffer {
  DeviceMemory memory;
  std::int64_t bytes = 0;
};

// The device buffers of a plan, and a pool of other blocks that are not in use. They are kept
// between calls, since allocating and freeing them would take longer than a small job.
class Workspace {
 public:
  // Whether the buffers are large enough for the plan already, and total at most `budget` bytes.
  [[nodiscard]] bool holds(const TilePlan& plan, std::int64_t budget) const;
  // Grows the buffers that are too small for the plan. If the total would then exceed `budget`, all
  // are freed first.
  void reserve(const TilePlan& plan, std::int64_t budget);
  void release() {
    buffers_ = {};
    clear_pool();
  }
  [[nodiscard]] std::int64_t bytes() const;

  // A block of the pool that has exactly this size, or null.
  DeviceMemory take_from_pool(std::int64_t bytes);
  // Adds a block to the pool. That is emptied first if it would grow past `max_bytes`.
  void add_to_pool(WorkspaceBuffer block, std::int64_t max_bytes);

  [[nodiscard]] void* left() const { return buffers_[kLeft].memory.get(); }
  [[nodiscard]] void* right() const { return buffers_[kRight].memory.get(); }
  [[nodiscard]] void* partials() const { return buffers_[kPartials].memory.get(); }
  [[nodiscard]] double* tile(std::int64_t index) const {
    return static_cast<double*>(buffers_[kFirstTile + index].memory.get());
  }

 private:
  // The buffers are separate allocations, so that compute-sanitizer sees a kernel overrun one.
  enum { kLeft, kRight, kPartials, kFirstTile, kBuffers = kFirstTile + kTileBuffers };
  using Sizes = std::array<std::int64_t, kBuffers>;

  static Sizes sizes_of(const TilePlan& plan);
  // The bytes held once every buffer that is too small for the plan has grown.
  [[nodiscard]] std::int64_t bytes_after_growing(const TilePlan& plan) const;

  void clear_pool() {
    pool_.clear();
    pool_bytes_ = 0;
  }

  std::array<WorkspaceBuffer, kBuffers> buffers_;
  std::multimap<std::int64_t, DeviceMemory> pool_;  // by size
  std::int64_t pool_bytes_ = 0;
};

}  // namespace gpustats::cuda
