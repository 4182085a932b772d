#pragma once

#include <cstdint>

#include "distance/job.h"
#include "knn/top_k.h"

namespace gpustats {

// For each row of `right`, a query, finds its `count` nearest rows of `left`, the references, which
// are at least as many. It sends each query's list of Neighbours to the sink, the nearest first.
struct NeighbourJob {
  static constexpr const char* kName = "knn";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceJob distances;  // dense
  std::int64_t count;

  [[nodiscard]] TopK top_k() const {
    return {distances.problem.shape(), count, Scores::distances, distances.missing};
  }
};
static_assert(has_abi_size<NeighbourJob>(144));

RunStats run_on_cpu(const NeighbourJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
