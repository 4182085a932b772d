#pragma once

#include <cstdint>
#include <functional>

#include "base/pairwise_problem.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/launch_queue.h"

namespace gpustats::cuda {

// What run_pipeline() launches on each tile of a PairwiseProblem, and what that costs.
struct TileKernel {
  // Queues the kernels of one launch on Launch::stream.
  std::function<void(const Launch&)> launch;
  double instructions_per_term;                  // sizes the launches
  std::int64_t partials_bytes;                   // as in KernelTraits
  std::int64_t strip_columns;                    // as in KernelTraits
  std::int64_t max_elements = kMaxTileElements;  // as in KernelTraits
  std::int64_t max_inner_dim = kAnyInnerDim;     // as in KernelTraits

  // A kernel with ThreadScratch has `custom_loop` instead of `launch`. The loop gets the whole
  // inner dimension, submits as many launches as the tile turns out to need, and reports progress
  // by LaunchQueue::checkpoint(), in amounts that add up to tile size times inner dimension.
  ThreadScratch thread_scratch{};
  std::function<void(const Tile&, const Launch&, std::int64_t threads, LaunchQueue&)> custom_loop{};
};

}  // namespace gpustats::cuda
