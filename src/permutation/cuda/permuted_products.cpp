#include <algorithm>

#include "distance/cuda/for_each_tile.h"
#include "permutation/cuda/partial_sums.h"
#include "permutation/cuda/permutation.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

// Permuted products on the GPU. It holds x as a square matrix, or a panel of its columns at a time,
// and streams y past each panel.
namespace gpustats::cuda {
namespace {

// A thread block's worth of rows.
constexpr std::int64_t kMaxRowParts = 256;
// For sizing launches: a term reads memory at random, in the time of about this many instructions.
constexpr double kInstructionsPerGather = 300;

}  // namespace

RunStats run(const PermutedProductsJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const std::int64_t points = job.permutations.size;
  const std::int64_t count = job.permutations.count;
  const std::int64_t row_parts = std::min(points, kMaxRowParts);
  const std::int64_t column_parts = std::min(points, kPartsPerProduct) / row_parts;
  const std::int64_t parts = row_parts * column_parts;
  const std::int64_t held =
      points * count * kBytes<std::int32_t> + PartialSums::bytes(count, parts);
  const std::int64_t column_bytes = points * kBytes<double>;
  context.require_memory(held + column_bytes, call.resources);
  // A quarter of the memory is left for the tiles of distances.
  const std::int64_t room = (context.available_bytes(call.resources) - held) / 4 * 3;
  const Chunks panels(points, std::clamp<std::int64_t>(room / column_bytes, 1, points));
  DeviceArena arena(context, call.resources);
  auto* square = arena.allocate<double>(points * panels.at(0).count);
  auto* indices = arena.allocate<std::int32_t>(points * count);
  const Permutations permutations{indices, points, count};
  const PartialSums sums(context, arena, count, parts);

  TaskGroup tasks(call, static_cast<double>(job.y.source.shape().size()) *
                            static_cast<double>(count * panels.count()));
  Uploader uploader(context, tasks);
  uploader.copy_integers(job.permutations.values, points * count, indices);
  cudaStream_t stream = context.compute_stream();
  LaunchQueue queue(stream, tasks);
  const auto terms_per_launch = static_cast<std::int64_t>(context.instruction_rate(DType::float32) /
                                                          kInstructionsPerGather * kLaunchSeconds);

  SquareColumns x{square, points, {}};
  const TileConsumer fill = [&](const Tile& tile, const double* distances) {
    for_each_index(FillSquare{tile, distances, job.x.centre, x},
                   tile.shape.rows * tile.shape.columns, stream);
  };
  const TileConsumer add = [&](const Tile& tile, const double* y) {
    const Chunks chunks(count, ceil_div(terms_per_launch, tile.shape.size()));
    for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
      const Range some = chunks.at(chunk);
      queue.submit(static_cast<double>(tile.shape.size() * some.count), [&] {
        for_each_index(AddPermutedProducts{x, tile, y, job.y.centre, permutations.some(some),
                                           row_parts, column_parts, sums.parts_of(some.first)},
                       some.count * parts, stream);
      });
    }
  };
  RunStats stats{0, uploader.seconds()};
  // The progress is that of `queue`.
  SubProgress silent(call, 0, 0);
  for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
    x.columns = panels.at(panel);
    stats.add(for_each_tile(job.x.source, fill, context, silent.call()));
    stats.add(for_each_tile(job.y.source, add, context, silent.call()));
  }
  sums.download(job.sums);
  return stats;
}

}  // namespace gpustats::cuda
