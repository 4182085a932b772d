#pragma once

#include <functional>

#include "distance/source.h"
#include "pairwise/cpu/run_tiles.h"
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

// Takes the tile of `work`, and may use its scratch memory and checkpoints.
using BlockConsumer = std::function<void(const TileWork& work, const double* values)>;

// for_each_tile() for a consumer that does much more than read the distances, such as a matrix
// product. Its tiles are the square blocks of run_tiles(), so stored distances are copied.
RunStats for_each_block(const DistanceSource& source, const BlockConsumer& consumer,
                        const CallContext& call, TileOrder order = TileOrder::any);

}  // namespace gpustats::cpu
