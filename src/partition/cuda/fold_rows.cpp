#include "partition/cuda/fold_rows.h"

#include <algorithm>

#include "distance/cuda/scan_rows.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// For sizing launches: a step of a fold takes the time of about this many instructions on doubles.
constexpr double kInstructionsPerStep = 16;

}  // namespace

template <class Fold>
RunStats run(const FoldJob<Fold>& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const std::int64_t points = job.distances.points;
  const std::int64_t outputs = job.fold.outputs();
  TaskGroup tasks(call, static_cast<double>(points) * static_cast<double>(points * outputs));
  DeviceArena arena(context, call.resources);
  Uploader uploader(context, tasks);
  const Fold fold = job.fold.with_arrays(points, [&](const auto* array, std::int64_t length) {
    return uploader.copy_array(array, length, arena);
  });
  auto* results = arena.allocate_or_throw<double>(points * outputs);

  cudaStream_t stream = context.compute_stream();
  LaunchQueue queue(stream, tasks);
  const double launch_steps =
      context.instruction_rate(DType::float64) * kLaunchSeconds / kInstructionsPerStep;
  const SquareConsumer fold_block = [&](const SquareBlock& block) {
    const std::int64_t size = block.rows.count * block.columns.count;
    const double launches = static_cast<double>(size * fold.steps_per_element()) / launch_steps;
    const Chunks chunks(outputs, ceil_div(outputs, 1 + static_cast<std::int64_t>(launches)));
    for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
      const Range some = chunks.at(chunk);
      queue.submit(static_cast<double>(size * some.count), [&] {
        for_each_index(FoldBlock<Fold>{fold, block, points, some.first, results},
                       block.rows.count * some.count, stream);
      });
    }
  };
  // The progress is that of `queue`.
  RunStats stats = scan_rows(job.distances, fold_block, context, SubProgress(call, 0, 0).call());
  read_back(context, tasks, results, job.results);
  stats.upload += uploader.seconds();
  return stats;
}

template RunStats run(const FoldJob<ClusterFold>&, DeviceContext&, Sink&, const CallContext&);
template RunStats run(const FoldJob<SwapFold>&, DeviceContext&, Sink&, const CallContext&);

}  // namespace gpustats::cuda
