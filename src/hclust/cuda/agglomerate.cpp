#include "hclust/cuda/agglomerate.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include "base/error.h"
#include "base/stopwatch.h"
#include "distance/cuda/distances.h"
#include "hclust/cuda/kernels.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// More blocks than this needs would only make their meetings longer.
constexpr std::int64_t kLeastSlotsPerBlock = 128;
// Left for the tiles in which the distances are computed.
constexpr std::int64_t kMostTileBytes = 64 * kMiB;

std::string in_units(std::int64_t bytes) {
  constexpr std::array<const char*, 5> kUnits{"kB", "MB", "GB", "TB", "PB"};
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 1000 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s", size, kUnits[unit]);
  return text.data();
}

void require_room(const Session& session, const LinkageJob& job, const Resources& resources) {
  // Capped so as not to overflow. No card comes near.
  const std::int64_t matrix = std::min(job.cells().size(), std::int64_t{1} << 58) * kBytes<double>;
  const std::int64_t point_bytes = kBytes<double> + kBytes<Slot> + kBytes<Merge>;
  const std::int64_t tiles = std::clamp(matrix / 8, kLeastDeviceBytes, kMostTileBytes);
  const std::int64_t needed = matrix + kBytes<MergeBoard> + job.points * point_bytes + tiles;
  const std::int64_t room = session.room(resources);
  if (needed <= room) return;
  throw Error(Failure::memory, "Clustering " + std::to_string(job.points) + " points takes " +
                                   in_units(needed) + " of GPU memory, but only " + in_units(room) +
                                   " is free and allowed by the option `gpustats.memory`. "
                                   "Use `device = \"cpu\"`, or fewer points.");
}

Report fill_distances(Session& session, const DistanceJob& job, double* distances,
                      const Call& call) {
  const TileUse keep = [&](const Tile& tile, const double* values) {
    tile.for_each_run({0, tile.cells.size()}, [&](std::int64_t offset, Range run) {
      check(cudaMemcpyAsync(distances + offset, values + run.first, run.count * sizeof(double),
                            cudaMemcpyDeviceToDevice, session.compute_stream()),
            "keep distances on the GPU");
    });
  };
  const DistanceWork work(session, job, call);
  return work.with_own(run_pipeline(session, work.pairing(), work.operation(), keep, call));
}

// Returns the number of merges made.
std::int64_t merge_all(const Session& session, const Forest& forest, LaunchQueue& queue,
                       Team& team) {
  const auto blocks =
      static_cast<int>(std::min<std::int64_t>({session.cooperating_blocks(), kMostMergeBlocks,
                                               ceil_div(forest.points, kLeastSlotsPerBlock)}));
  const auto cycles = static_cast<std::int64_t>(kLaunchSeconds * session.clock_hertz());
  queue.submit(0, [&] { launch_admit(forest, session.compute_stream()); });
  MergeProgress progress{};
  while (progress.ended == 0) {
    queue.submit(0, [&] { launch_merges(forest, blocks, cycles, session.compute_stream()); });
    queue.drain();
    const std::int32_t before = progress.steps;
    read_back(session, &forest.board->progress, 1, &progress);
    team.advance(progress.steps - before);
  }
  return progress.steps;
}

}  // namespace

Report agglomerate(Session& session, const LinkageJob& job, Sink& sink, const Call& call) {
  const Stopwatch stopwatch;
  require_room(session, job, call.resources);
  Reservation memory(session, call.resources);
  const Forest forest{job.linkage,
                      static_cast<std::int32_t>(job.points),
                      memory.take<double>(job.cells().size()),
                      memory.take<double>(job.points),
                      memory.take<Slot>(job.points),
                      memory.take<Merge>(job.points - 1),
                      memory.take<MergeBoard>(1)};
  Report report{};
  report.setup = stopwatch.seconds();

  const bool given = job.given.data != nullptr;
  const double half_way = given ? 0 : 0.5;
  if (!given) {
    report.add(
        fill_distances(session, job.distances, forest.distances, Stage(call, 0, half_way).call()));
  }
  Stage merging(call, half_way, 1);
  Team team(merging.call(), static_cast<double>(job.points));
  Uploader uploader(session, team);
  if (given) uploader.copy(job.given, forest.distances);
  uploader.copy(host_matrix(job.sizes, job.points, 1), forest.sizes);

  LaunchQueue queue(session.compute_stream(), team);
  const std::int64_t steps = merge_all(session, forest, queue, team);
  Downloader downloader(session, team, sink);
  downloader.copy_records(forest.merges, {0, steps});
  report.add({0, uploader.seconds(), queue.seconds(), downloader.seconds(), 0, 0});
  return report;
}

}  // namespace gpustats::cuda
