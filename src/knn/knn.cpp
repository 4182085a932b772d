#include "knn/knn.h"

#include <algorithm>
#include <atomic>

#include "distance/distance.h"
#include "distance/metrics.h"
#include "knn/neighbour.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// A task writes this many rows of the table, so that it fills whole cache lines.
constexpr std::int64_t kQueriesPerTask = 256;
constexpr std::int64_t kRanksPerCheckpoint = 4 * kKiB;

// Moves a query to the front of its own list. Duplicates with lower indices may have kept it out of
// the list, and then the last of them is dropped.
void put_self_first(Neighbour* list, std::int64_t count, std::int64_t query) {
  const auto self = static_cast<double>(query);
  Neighbour* position =
      std::find_if(list, list + count - 1, [&](const Neighbour& one) { return one.index == self; });
  std::copy_backward(list, position, position + 1);
  list[0] = {0, self};
}

}  // namespace

RunStats compute_neighbours(const JobRunner<NeighbourJob>& device, NeighbourJob job, Range queries,
                            Self self, const NeighbourTable& table, const CallContext& call) {
  if (queries.count == 0) return with_arithmetic({}, job.distances.problem.arithmetic);
  const std::int64_t skipped = self == Self::left_out ? 1 : 0;
  job.count += skipped;
  // The prefilter refines its candidates in double. The other paths must use double too, or the
  // answer would depend on the path.
  Metrics::with_prefilter(job.distances.metric, [&](auto /*metric*/) {
    job.distances.problem.arithmetic = DType::float64;
  });
  HostBuffer<Neighbour> lists(queries.count * job.count);
  RunStats stats = run_with_metric(job.distances, call, [&] {
    return device.run({job.distances.for_columns(queries), job.count}, lists.sink(), call);
  });

  const Chunks chunks(queries.count, kQueriesPerTask);
  std::atomic<bool> infinite{false};
  TaskGroup tasks(call);
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range rows = chunks.at(chunk);
    for (std::int64_t query = rows.first; query < rows.end() && self != Self::absent; ++query) {
      put_self_first(lists.data() + query * job.count, job.count, queries.first + query);
    }
    for (std::int64_t rank = skipped; rank < job.count; ++rank) {
      for (std::int64_t query = rows.first; query < rows.end(); ++query) {
        const Neighbour& neighbour = lists.data()[query * job.count + rank];
        const std::int64_t element = (rank - skipped) * queries.count + query;
        table.indices[element] = static_cast<std::int32_t>(neighbour.index) + 1;
        table.distances[element] = neighbour.distance;
        if (neighbour.distance == kInfinity) infinite = true;
      }
      if (rank % kRanksPerCheckpoint == 0) tasks.checkpoint();
    }
  });
  if (infinite && has_no_infinity(job.distances.problem, call)) stats.warns = 1;
  return stats;
}

}  // namespace gpustats
