#include "knn/cuda/knn.h"

#include <algorithm>
#include <cstdint>

#include "distance/cuda/distances.h"
#include "knn/cuda/kernels.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"

namespace gpustats::cuda {
namespace {

// With fewer queries than this, sending every score to the host costs little.
constexpr std::int64_t kMinQueries = 64;

}  // namespace

RunStats find_top_k(DeviceContext& context, const TopK& top_k, const PairwiseProblem& problem,
                    TileKernel kernel, Sink& sink, const CallContext& call) {
  const std::int64_t queries = top_k.shape.columns;
  const std::int64_t count = top_k.count;
  const std::int64_t batch_size =
      std::min(queries, context.available_bytes(call.resources) / 4 / (count * kBytes<Neighbour>));
  if (count > kMaxDeviceK || batch_size < kMinQueries) {
    const auto columns = [&](Range batch, Sink& scores, const CallContext& batch_call) {
      return run_pipeline(context, problem.for_columns(batch), kernel, scores, batch_call);
    };
    return top_k_on_host(top_k, columns, sink, call);
  }

  DeviceArena arena(context, call.resources);
  const TopKLists lists{arena.allocate<Neighbour>(batch_size * count),
                        static_cast<std::int32_t>(count), top_k.missing};
  const TileConsumer select = [&](const Tile& tile, const double* values) {
    launch_top_k(tile, values, top_k.scores, lists, context.compute_stream());
  };
  kernel.strip_columns = kStripQueries;
  TaskGroup tasks(call, static_cast<double>(queries));
  Downloader downloader(context, tasks, sink);
  RunStats stats{};
  const Chunks batches(queries, batch_size);
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    stats.add(run_pipeline(context, problem.for_columns(batch), kernel, select,
                           SubProgress(call, batch, queries).call()));
    tasks.checkpoint(static_cast<double>(batch.count));
    downloader.copy_structs(lists.neighbours, {batch.first * count, batch.count * count});
  }
  stats.download += downloader.seconds();
  return stats;
}

RunStats run(const NeighbourJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const DistanceKernel distances(context, job.distances, call);
  return distances.with_setup(
      find_top_k(context, job.top_k(), distances.problem(), distances.kernel(), sink, call));
}

}  // namespace gpustats::cuda
