#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "hclust/linkage.h"

// The host's view of the kernels that cluster. Each function queues its work and returns.

namespace gpustats::cuda {

constexpr int kMostMergeBlocks = 256;

struct MergeProgress {
  std::int32_t steps;
  std::int32_t ended;
};

struct MergeBoard {
  Offer offers[2][kMostMergeBlocks];  // by turns, since a block may be one merge ahead of another
  std::int32_t pause[2];
  std::uint32_t arrivals;
  MergeProgress progress;
};

// A clustering under way, all of it on the device.
struct Forest {
  Linkage linkage;
  std::int32_t points;
  double* distances;  // packed
  double* sizes;
  Slot* slots;
  Merge* merges;
  MergeBoard* board;
};

// Takes the distances through Linkage::admit(), and sets up the slots and the board.
void launch_admit(const Forest& forest, cudaStream_t stream);

// Merges until the tree has ended or about `cycles` of the device's clock have passed. The device
// must be able to run all the blocks at once.
void launch_merges(const Forest& forest, int blocks, std::int64_t cycles, cudaStream_t stream);

}  // namespace gpustats::cuda
