#pragma once

#include <cstdint>
#include <functional>

#include "base/pairwise_problem.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/launch_queue.h"

namespace gpustats::cuda {

// A PairwiseProblem's arithmetic on the device.
struct TileKernel {
  std::function<void(const Launch&)> launch;
  double instructions_per_term;
  std::int64_t partials_bytes;                   // as in KernelTraits
  std::int64_t strip_columns;                    // as in KernelTraits
  std::int64_t max_elements = kMaxTileElements;  // as in KernelTraits
  std::int64_t max_inner_dim = kAnyInnerDim;     // as in KernelTraits

  // One that has workers has this instead of `launch`. It gets whole rows, queues as many launches
  // as the tile turns out to need, and advances the queue by its cells times its columns.
  ThreadScratch thread_scratch{};
  std::function<void(const Tile&, const Launch&, std::int64_t threads, LaunchQueue&)> custom_loop{};
};

}  // namespace gpustats::cuda
