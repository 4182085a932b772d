#include "density/cuda/passes.h"

#include "density/cuda/kernels.h"
#include "distance/cuda/for_each_tile.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// With few columns, a tile of the default size takes little longer than its launches. This gives
// tiles of 32 Mi elements, about as many as TilePairs covers in one launch.
constexpr std::int64_t kEdgeSearchWidth = 5760;

std::uint32_t* new_counter(const DeviceContext& context, DeviceArena& arena) {
  auto* counter = arena.allocate_or_throw<std::uint32_t>(1);
  clear_counter(context, counter);
  return counter;
}

std::int32_t read_counter(const DeviceContext& context, const std::uint32_t* counter) {
  std::uint32_t value = 0;
  read_back(context, counter, 1, &value);
  return static_cast<std::int32_t>(value);
}

}  // namespace

RunStats run(const RadiusJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  DeviceArena arena(context, call.resources);
  std::uint32_t* faulty_point = new_counter(context, arena);
  OffsetBuffer buffer(context, job.distances.shape().size(), sink, call);
  const TileConsumer select = [&](const Tile& tile, const double* values) {
    const TilePairs pairs{tile, values};
    const Chunks chunks(pairs.indices(), buffer.capacity() / TilePairs::kColumns);
    for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
      const Range indices = chunks.at(chunk);
      const OffsetList& list = buffer.with_room_for(indices.count * TilePairs::kColumns);
      for_each_index(SelectWithinRadius{pairs, indices.first, job.radius, list, faulty_point},
                     indices.count, context.compute_stream());
    }
  };
  RunStats stats = for_each_tile(job.distances, select, context, call);
  buffer.flush();
  job.faulty_point[0] = read_counter(context, faulty_point);
  stats.download += buffer.seconds();
  return stats;
}

RunStats run(const LightestEdgesJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const std::int64_t points = job.distances.points;
  cudaStream_t stream = context.compute_stream();
  TaskGroup tasks(call);
  DeviceArena arena(context, call.resources);
  Uploader uploader(context, tasks);
  const EdgeSearch search{{uploader.copy_array(job.graph.core_distances, points, arena),
                           uploader.copy_array(job.graph.components, points, arena)},
                          arena.allocate_or_throw<EdgeKey>(job.lightest.size),
                          new_counter(context, arena),
                          new_counter(context, arena)};
  // Every bit of EdgeKey::kNone is set.
  check(cudaMemsetAsync(search.lightest, 0xff, job.lightest.size * sizeof(EdgeKey), stream),
        "clear GPU memory");

  std::uint32_t tile_number = 0;
  const TileConsumer lower = [&](const Tile& tile, const double* values) {
    const TilePairs pairs{tile, values};
    ++tile_number;
    for_each_index(LowerWeights{pairs, tile_number, search}, pairs.indices(), stream);
    for_each_index(LowerEnds{pairs, tile_number, search}, pairs.indices(), stream);
  };
  RunStats stats = for_each_tile(job.distances, lower, context, call, kEdgeSearchWidth);
  read_back(context, search.lightest, job.lightest.size, job.lightest.data);
  job.faulty_point[0] = read_counter(context, search.faulty_point);
  stats.upload += uploader.seconds();
  return stats;
}

}  // namespace gpustats::cuda
