#include "association/cuda/cor_pairs.h"

#include <algorithm>
#include <cstdint>

#include "association/cuda/associations.h"
#include "association/cuda/kernels.h"
#include "knn/cuda/knn.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {
namespace {

// Sends the offsets of the correlations that reach the threshold. They collect in a buffer on the
// device, which is downloaded whenever those of the next tile might not fit.
RunStats compact(DeviceContext& context, const CorPairsJob& job, TileKernel kernel, Sink& sink,
                 const CallContext& call) {
  const PairwiseProblem& problem = job.correlations.problem;
  const std::int64_t capacity =
      std::clamp<std::int64_t>(context.available_bytes(call.resources) / 8 / kBytes<double>, 1,
                               std::min(2 * kMaxTileElements, problem.shape().size()));
  kernel.max_elements = std::min(capacity, kMaxTileElements);
  DeviceArena arena(context, call.resources);
  const CompactionBuffer buffer{arena.allocate<double>(capacity), arena.allocate<std::uint32_t>(1),
                                job.threshold, problem.layout == Layout::symmetric};
  clear_counter(context, buffer.count);

  TaskGroup tasks(call);
  Downloader downloader(context, tasks, sink);
  std::int64_t sent = 0;
  const auto ensure_space = [&](std::int64_t wanted) {
    std::uint32_t count = 0;
    read_back(context, buffer.count, 1, &count);
    if (count == 0 || count + wanted <= capacity) return;
    downloader.copy_structs(buffer.offsets, {sent, count});
    sent += count;
    clear_counter(context, buffer.count);
  };
  const TileConsumer consumer = [&](const Tile& tile, const double* values) {
    ensure_space(tile.shape.size());
    for_each_index(CompactPairs{tile, values, buffer}, tile.shape.size(), context.compute_stream(),
                   "collect strong pairs");
  };
  RunStats stats = run_pipeline(context, problem, kernel, consumer, call);
  ensure_space(capacity);
  stats.download += downloader.seconds();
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
