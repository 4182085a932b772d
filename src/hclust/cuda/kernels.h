#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "hclust/linkage.h"

// The state and the launchers of the clustering kernels. Each launcher queues its work on a stream
// and returns.

namespace gpustats::cuda {

constexpr int kMaxMergeBlocks = 256;

struct MergeProgress {
  std::int32_t merge_count;
  std::int32_t ended;
};

// The global memory through which the blocks of the merge kernel communicate. Rounds alternate
// between two copies of the arrays, since a block may be one round ahead of another.
struct GridScratch {
  NearestLinks block_minima[2][kMaxMergeBlocks];
  std::int32_t pause[2];   // whether the launch's time is up
  std::uint32_t arrivals;  // the counter of the grid barrier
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

// Applies Linkage::preprocess() to the distances, and initialises the slots and the GridScratch.
void launch_preprocess(const HclustState& state, cudaStream_t stream);

// Merges until MergeProgress::ended is set, or about `cycles` of the device's clock have passed.
// The device must be able to run all the blocks at once.
void launch_merges(const HclustState& state, int blocks, std::int64_t cycles, cudaStream_t stream);

}  // namespace gpustats::cuda
