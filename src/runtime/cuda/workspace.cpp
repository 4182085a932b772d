#include "runtime/cuda/workspace.h"

#include <algorithm>
#include <utility>

namespace gpustats::cuda {

Workspace::Sizes Workspace::sizes_of(const TilePlan& plan) {
  Sizes sizes{plan.left_bytes, plan.right_bytes, plan.partials_bytes};
  std::fill_n(sizes.begin() + kFirstTile, plan.tile_buffers, plan.tile_bytes);
  return sizes;
}

std::int64_t Workspace::bytes() const { return bytes_after_growing(TilePlan{}); }

std::int64_t Workspace::bytes_after_growing(const TilePlan& plan) const {
  const Sizes sizes = sizes_of(plan);
  std::int64_t total = pool_bytes_;
  for (int i = 0; i < kBuffers; ++i) total += std::max(sizes[i], buffers_[i].bytes);
  return total;
}

bool Workspace::holds(const TilePlan& plan, std::int64_t budget) const {
  return bytes_after_growing(plan) == bytes() && bytes() <= budget;
}

void Workspace::reserve(const TilePlan& plan, std::int64_t budget) {
  if (bytes_after_growing(plan) > budget) release();
  const Sizes sizes = sizes_of(plan);
  for (int i = 0; i < kBuffers; ++i) {
    if (sizes[i] <= buffers_[i].bytes) continue;
    buffers_[i] = {};
    buffers_[i] = {make_device_memory(sizes[i]), sizes[i]};
  }
}

DeviceMemory Workspace::take_from_pool(std::int64_t bytes) {
  const auto found = pool_.find(bytes);
  if (found == pool_.end()) return nullptr;
  pool_bytes_ -= bytes;
  return std::move(pool_.extract(found).mapped());
}

void Workspace::add_to_pool(WorkspaceBuffer block, std::int64_t max_bytes) {
  // R frees the temporaries of a loop thousands at a time.
  constexpr std::size_t kMaxPooledBlocks = 16 * kKiB;
  if (block.bytes > max_bytes || !block.memory) return;
  if (pool_bytes_ + block.bytes > max_bytes || pool_.size() == kMaxPooledBlocks) clear_pool();
  pool_.emplace(block.bytes, std::move(block.memory));
  pool_bytes_ += block.bytes;
}

}  // namespace gpustats::cuda
