#pragma once

#include <functional>

#include "distance/source.h"
#include "runtime/call.h"

// Streams the distances of a DistanceSource through host memory, a tile at a time.

namespace gpustats::cpu {

// Takes one tile of distances. `values` is laid out as tile.shape says, and is valid only during
// the call. Several threads call the consumer at once; `thread` is below call.resources.threads.
using TileConsumer = std::function<void(const Tile& tile, const double* values, int thread)>;

// Gives each pair of different points to `consumer` once, in tiles of the lower triangle. Their
// shapes and their order depend on the source and on the number of threads.
RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       const CallContext& call);

}  // namespace gpustats::cpu
