#include "distance/cuda/for_each_tile.h"

#include <algorithm>
#include <vector>

#include "distance/cuda/distances.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// Strips are uploaded into two buffers by turns, so that one fills while the other is consumed.
RunStats for_each_stored_tile(const DistanceSource& source, const TileConsumer& consumer,
                              DeviceContext& context, const CallContext& call) {
  constexpr std::int64_t kBytesPerDistance = kPanelBuffers * kBytes<double>;
  const std::int64_t longest_column = source.points - 1;
  context.require_memory(longest_column * kBytesPerDistance, call.resources);
  const std::int64_t max_size = std::max(
      longest_column, std::min({source.shape().size(), kMaxTileElements,
                                context.available_bytes(call.resources) / 2 / kBytesPerDistance}));
  DeviceArena arena(context, call.resources);
  auto* buffers = arena.allocate<double>(kPanelBuffers * max_size);

  TaskGroup tasks(call, static_cast<double>(source.shape().size()));
  Uploader uploader(context, tasks);
  LaunchQueue queue(context.compute_stream(), tasks);
  std::vector<double> host_buffer;
  std::int64_t uploads = 0;
  for (const Tile& strip : source.strips({0, source.points - 1}, max_size)) {
    double* values = buffers + uploads++ % kPanelBuffers * max_size;
    const MatrixView stored = source.read(strip, host_buffer);
    queue.wait_for_slot();
    uploader.copy(stored, values);
    queue.submit(static_cast<double>(stored.rows), [&] { consumer(strip, values); });
  }
  queue.drain();
  return {0, uploader.seconds(), queue.seconds()};
}

RunStats for_each_resident_tile(const DistanceSource& source, const TileConsumer& consumer,
                                const DeviceContext& context, const CallContext& call,
                                std::int64_t width) {
  TaskGroup tasks(call, static_cast<double>(source.shape().size()));
  LaunchQueue queue(context.compute_stream(), tasks);
  const std::int64_t max_size = std::max(kMaxTileElements, width * source.points);
  for (const Tile& strip : source.strips({0, source.points - 1}, max_size)) {
    queue.submit(static_cast<double>(strip.shape.size()), [&] {
      consumer(strip, static_cast<const double*>(source.dist.data) + strip.destination(0));
    });
  }
  queue.drain();
  return {0, 0, queue.seconds()};
}

}  // namespace

RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       DeviceContext& context, const CallContext& call, std::int64_t width) {
  if (source.kind == DistanceSource::Kind::dist && source.dist.space == MemorySpace::device)
    return for_each_resident_tile(source, consumer, context, call, width);
  if (source.kind != DistanceSource::Kind::points)
    return for_each_stored_tile(source, consumer, context, call);
  const DistanceKernel distances(context, source.job, call);
  TileKernel kernel = distances.kernel();
  kernel.strip_columns = std::max(kernel.strip_columns, width);
  kernel.max_elements = std::max(kernel.max_elements, width * width);
  return distances.with_setup(run_pipeline(context, distances.problem(), kernel, consumer, call));
}

RunStats fill_distances(const DistanceSource& source, double* packed, DeviceContext& context,
                        const CallContext& call) {
  const TileConsumer keep = [&](const Tile& tile, const double* values) {
    tile.for_each_run({0, tile.shape.size()}, [&](std::int64_t offset, Range run) {
      check(cudaMemcpyAsync(packed + offset, values + run.first, run.count * sizeof(double),
                            cudaMemcpyDeviceToDevice, context.compute_stream()),
            "keep distances on the GPU");
    });
  };
  return for_each_tile(source, keep, context, call);
}

RunStats run(const KeepDistancesJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  return fill_distances(job.distances, job.packed, context, call);
}

}  // namespace gpustats::cuda
