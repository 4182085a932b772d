#include "base/stopwatch.h"
#include "distance/cpu/for_each_tile.h"
#include "hclust/cpu/agglomerate.h"
#include "hclust/job.h"
#include "runtime/memory_sink.h"

// Hierarchical clustering on the CPU: collects all distances in host memory, and then merges.

namespace gpustats {

RunStats run_on_cpu(const HclustJob& job, Sink& sink, const CallContext& call) {
  const std::int64_t size = job.distances.shape().size();
  HostBuffer<double> distances(size);
  // Touch the pages first. Concurrent tiles share pages, and would wait for each other's page
  // faults.
  for_each_page(distances.data(), size, call, [&](Range page) { distances.sink().prefault(page); });
  const auto keep = [&](const Tile& tile, const double* values, int /*thread*/) {
    tile.for_each_run({0, tile.shape.size()}, [&](std::int64_t offset, Range run) {
      distances.sink().store({offset, run.count}, values + run.first);
    });
  };
  RunStats stats =
      cpu::for_each_tile(job.distances, keep, SubProgress(call, 0, job.distances_share()).call());

  const Stopwatch stopwatch;
  cpu::agglomerate(job.linkage, job.distances.points, distances.data(), job.sizes, sink,
                   SubProgress(call, job.distances_share(), 1).call());
  stats.compute += stopwatch.seconds();
  return stats;
}

}  // namespace gpustats
