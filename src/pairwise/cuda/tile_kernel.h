#pragma once

#include <cstdint>
#include <functional>

#include "pairwise/cuda/launch.h"
#include "runtime/call.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/launch_queue.h"

namespace gpustats::cuda {

// A Pairing's arithmetic on the device.
struct Operation {
  std::function<void(const Launch&)> launch;
  double instructions_per_term;
  std::int64_t carry_bytes;                  // as in Demand
  std::int64_t strip_columns;                // as in Demand
  std::int64_t most_cells = kMostTileCells;  // as in Demand
  std::int64_t most_depth = kAnyDepth;       // as in Demand

  // One that has workers has this instead of `launch`. It gets whole rows, queues as many launches
  // as the tile turns out to need, and advances the queue by its cells times its columns.
  Workers workers{};
  std::function<void(const Tile&, const Launch&, std::int64_t workers, LaunchQueue&)> drive{};
};

// cuBLAS needs wider tiles than our own kernel to reach its speed.
constexpr std::int64_t kProductStripColumns = 256;

// Loads cuBLAS, each call of which then adds up at most `summed_terms` for a cell.
Operation product_operation(Session& session, Element arithmetic, std::int64_t summed_terms);

}  // namespace gpustats::cuda
