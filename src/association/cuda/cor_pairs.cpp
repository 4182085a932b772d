#include "association/cuda/cor_pairs.h"

#include <algorithm>
#include <cstdint>

#include "association/cuda/associations.h"
#include "association/cuda/kernels.h"
#include "knn/cuda/knn.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/offset_buffer.h"

namespace gpustats::cuda {
namespace {

// Sends the offsets of the correlations that reach the threshold.
RunStats compact(DeviceContext& context, const CorPairsJob& job, TileKernel kernel, Sink& sink,
                 const CallContext& call) {
  const PairwiseProblem& problem = job.correlations.problem;
  OffsetBuffer buffer(context, problem.shape().size(), sink, call);
  kernel.max_elements = std::min(buffer.capacity(), kMaxTileElements);
  const TileConsumer consumer = [&](const Tile& tile, const double* values) {
    for_each_index(CompactPairs{tile, values, job.threshold, problem.layout == Layout::symmetric,
                                buffer.with_room_for(tile.shape.size())},
                   tile.shape.size(), context.compute_stream(), "collect strong pairs");
  };
  RunStats stats = run_pipeline(context, problem, kernel, consumer, call);
  buffer.flush();
  stats.download += buffer.seconds();
  return stats;
}

}  // namespace

RunStats run(const CorPairsJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const StatisticKernel statistic_kernel(context, job.correlations, call);
  TileKernel kernel = statistic_kernel.kernel();
  // No tile goes to the host, and squarer ones read their operands less.
  kernel.strip_columns = kStripQueries;
  if (job.top == 0) return statistic_kernel.with_setup(compact(context, job, kernel, sink, call));
  return statistic_kernel.with_setup(
      find_top_k(context, job.top_k(), job.correlations.problem, kernel, sink, call));
}

}  // namespace gpustats::cuda
