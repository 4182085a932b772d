#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "hclust/linkage.h"

// The host's view of the kernels that cluster. Each function queues its work and returns.

namespace gpustats::cuda {

constexpr int kMaxMergeBlocks = 256;

struct MergeProgress {
  std::int32_t merge_count;
  std::int32_t ended;
};

struct GridScratch {
  NearestLinks
      posted[2][kMaxMergeBlocks];  // by turns, since a block may be one merge ahead of another
  std::int32_t pause[2];
  std::uint32_t arrivals;
  MergeProgress progress;
};

// A clustering under way, all of it on the device.
struct HclustState {
  Linkage linkage;
  std::int32_t points;
  double* distances;  // packed
  double* sizes;
  Slot* slots;
  Merge* merges;
  GridScratch* scratch;
};

// Takes the distances through Linkage::preprocess(), and sets up the slots and the board.
void launch_preprocess(const HclustState& state, cudaStream_t stream);

// Merges until the tree has ended or about `cycles` of the device's clock have passed. The device
// must be able to run all the blocks at once.
void launch_merges(const HclustState& state, int blocks, std::int64_t cycles, cudaStream_t stream);

}  // namespace gpustats::cuda
