#pragma once

#include "distance/source.h"
#include "pairwise/cuda/pipeline.h"

namespace gpustats::cuda {

// Gives each pair of different points to `consumer` once, in tiles of the lower triangle that are
// in device memory. Their shapes and their order depend on the source and on the memory available.
// When this returns, all that the consumer has queued has ended.
RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       DeviceContext& context, const CallContext& call);

}  // namespace gpustats::cuda
