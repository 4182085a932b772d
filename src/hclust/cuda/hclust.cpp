#include "hclust/cuda/hclust.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include "base/error.h"
#include "base/stopwatch.h"
#include "distance/cuda/for_each_tile.h"
#include "hclust/cuda/kernels.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// With fewer slots in each block, more blocks would only make the grid barrier slower.
constexpr std::int64_t kMinSlotsPerBlock = 128;
// The most device memory that is set aside for the tiles in which the distances arrive.
constexpr std::int64_t kMaxTileBytes = 64 * kMiB;

std::string in_units(std::int64_t bytes) {
  constexpr std::array<const char*, 5> kUnits{"kB", "MB", "GB", "TB", "PB"};
  double amount = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s", amount, kUnits[unit]);
  return text.data();
}

void require_memory(const DeviceContext& context, const HclustJob& job,
                    const Resources& resources) {
  // Capped so as not to overflow. No card comes near.
  const std::int64_t matrix =
      std::min(job.distances.shape().size(), std::int64_t{1} << 58) * kBytes<double>;
  const std::int64_t point_bytes = kBytes<double> + kBytes<Slot> + kBytes<Merge>;
  const std::int64_t tiles = std::clamp(matrix / 8, kMinDeviceBytes, kMaxTileBytes);
  const std::int64_t needed =
      matrix + kBytes<GridScratch> + job.distances.points * point_bytes + tiles;
  const std::int64_t available = context.available_bytes(resources);
  if (needed <= available) return;
  throw Error(Failure::memory, "Clustering " + std::to_string(job.distances.points) +
                                   " points takes " + in_units(needed) +
                                   " of GPU memory, but only " + in_units(available) +
                                   " is free and allowed by the option `gpustats.memory`. "
                                   "Use `device = \"cpu\"`, or fewer points.");
}

// Returns the number of merges made.
std::int64_t merge_all(const DeviceContext& context, const HclustState& state, LaunchQueue& queue,
                       TaskGroup& tasks) {
  const auto blocks = static_cast<int>(std::min<std::int64_t>(
      {context.cooperating_blocks(), kMaxMergeBlocks, ceil_div(state.points, kMinSlotsPerBlock)}));
  const auto cycles = static_cast<std::int64_t>(kLaunchSeconds * context.clock_hertz());
  queue.submit(0, [&] { launch_preprocess(state, context.compute_stream()); });
  MergeProgress progress{};
  while (progress.ended == 0) {
    queue.submit(0, [&] { launch_merges(state, blocks, cycles, context.compute_stream()); });
    queue.drain();
    const std::int32_t before = progress.merge_count;
    read_back(context, &state.scratch->progress, 1, &progress);
    tasks.checkpoint(progress.merge_count - before);
  }
  return progress.merge_count;
}

}  // namespace

RunStats run(const HclustJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const Stopwatch stopwatch;
  require_memory(context, job, call.resources);
  DeviceArena arena(context, call.resources);
  const HclustState state{job.linkage,
                          static_cast<std::int32_t>(job.distances.points),
                          arena.allocate<double>(job.distances.shape().size()),
                          arena.allocate<double>(job.distances.points),
                          arena.allocate<Slot>(job.distances.points),
                          arena.allocate<Merge>(job.distances.points - 1),
                          arena.allocate<GridScratch>(1)};
  RunStats stats{};
  stats.setup = stopwatch.seconds();

  stats.add(fill_distances(job.distances, state.distances, context,
                           SubProgress(call, 0, job.distances_share()).call()));
  SubProgress merging(call, job.distances_share(), 1);
  TaskGroup tasks(merging.call(), static_cast<double>(job.distances.points));
  Uploader uploader(context, tasks);
  uploader.copy(host_matrix(job.sizes, job.distances.points, 1), state.sizes);

  LaunchQueue queue(context.compute_stream(), tasks);
  const std::int64_t merge_count = merge_all(context, state, queue, tasks);
  Downloader downloader(context, tasks, sink);
  downloader.copy_structs(state.merges, {0, merge_count});
  stats.add({0, uploader.seconds(), queue.seconds(), downloader.seconds(), 0, 0});
  return stats;
}

}  // namespace gpustats::cuda
