#pragma once

#include "knn/job.h"
#include "knn/top_k.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/device_context.h"

// The neighbour search on the GPU, and a top-k selection over the tiles of any TileKernel.

namespace gpustats::cuda {

// The width of a tile for top-k. One warp selects for each query, so it takes many to fill a GPU.
constexpr std::int64_t kStripQueries = 2048;

// Computes the scores of `problem` with `kernel`, and sends each query's top-k list to `sink`. It
// selects on the device, or on the host if the lists are too long or too few.
RunStats find_top_k(DeviceContext& context, const TopK& top_k, const PairwiseProblem& problem,
                    TileKernel kernel, Sink& sink, const CallContext& call);

RunStats run(const NeighbourJob& job, DeviceContext& context, Sink& sink, const CallContext& call);
RunStats run(const PrefilterJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

// If the compressed operands do not fit in the GPU's memory, it runs the NeighbourJob instead.
RunStats run(const SparseNeighbourJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
