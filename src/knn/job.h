#pragma once

#include <cstdint>

#include "distance/job.h"
#include "knn/top_k.h"

namespace gpustats {

// A k-nearest-neighbour search. The rows of `right` are the queries, and the rows of `left` the
// references, of which there are at least `count`. The sink gets each query's top-k list: its
// `count` nearest references as Neighbours, the nearest first.
struct NeighbourJob {
  static constexpr const char* kName = "knn";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceJob distances;  // with Layout::dense
  std::int64_t count;     // k

  [[nodiscard]] TopK top_k() const {
    return {distances.problem.shape(), count, Scores::distances, distances.missing};
  }
};
static_assert(has_abi_size<NeighbourJob>(144));

RunStats run_on_cpu(const NeighbourJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
