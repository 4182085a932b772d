#pragma once

#include "distance/source.h"
#include "pairwise/cuda/pipeline.h"

// Streams the distances of a DistanceSource through device memory, a tile at a time.

namespace gpustats::cuda {

// Gives each pair of different points to `consumer` once, in tiles of the lower triangle. Their
// shapes and their order depend on the source and on the memory available. The consumer runs on the
// calling thread, and may read a tile only in work that it queues on the compute stream. All that
// work has ended when this returns. Tiles come down each strip of columns in turn, from the left.
// Unless they are uploaded, they are about `width` columns wide or more, if the memory allows.
RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       DeviceContext& context, const CallContext& call, std::int64_t width = 0);

// Writes all the distances to device memory, packed as in R's `dist`.
RunStats fill_distances(const DistanceSource& source, double* packed, DeviceContext& context,
                        const CallContext& call);

RunStats run(const KeepDistancesJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
