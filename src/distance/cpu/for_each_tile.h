#pragma once

#include <functional>

#include "distance/source.h"
#include "runtime/call.h"

namespace gpustats::cpu {

// Reads one tile of distances, which is stored as tile.shape says and lasts until this returns.
// Several threads call it at once; `thread` is below call.resources.threads.
using TileConsumer = std::function<void(const Tile& tile, const double* values, int thread)>;

// Gives each pair of different points to `consumer` once, in tiles of the lower triangle. Their
// shapes and their order depend on the source and on the number of threads.
RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       const CallContext& call);

}  // namespace gpustats::cpu
