#pragma once

#include <cstdint>
#include <functional>

#include "knn/neighbour.h"
#include "runtime/call.h"

namespace gpustats {

// Picks the `count` nearest rows in each column of a dense result. Its columns are the queries.
struct TopK {
  TileShape shape;
  std::int64_t count;
  Scores scores;
  double missing;
};

inline TopK top_k_of(const NeighbourJob& job) {
  return {job.distances.problem.shape(), job.count, Scores::distances, job.distances.missing};
}

inline TopK top_k_of(const CorPairsJob& job) {
  const AssociationJob& all = job.correlations;
  return {all.problem.shape(), job.top, Scores::correlations, all.params.missing};
}

// Sends some of the result's columns to a sink, as a result of their own.
using ComputeColumns = std::function<RunStats(Range queries, Sink&, const CallContext&)>;

// The lists of Neighbours, for any count: every score comes to the host, where each query keeps
// its nearest so far.
RunStats top_k_on_host(const TopK& top_k, const ComputeColumns& columns, Sink& sink,
                       const CallContext& call);

}  // namespace gpustats
