#pragma once

#include <cstdint>
#include <functional>

#include "base/tile.h"
#include "knn/neighbour.h"
#include "runtime/call.h"
#include "runtime/sink.h"

// Top-k selection on the host, for neighbours and for each variable's strongest correlations.

namespace gpustats {

// A top-k selection: the `count` nearest rows in each column of a dense matrix of scores. The
// columns are the queries.
struct TopK {
  TileShape shape;
  std::int64_t count;
  Scores scores;
  double missing;
};

// Computes the scores of a range of the queries, and sends them to a sink as a matrix of their own.
using ComputeColumns = std::function<RunStats(Range queries, Sink&, const CallContext&)>;

// Sends each query's sorted list of Neighbours to `sink`. It works for any count, since every score
// comes to the host, where each query keeps its nearest so far.
RunStats top_k_on_host(const TopK& top_k, const ComputeColumns& columns, Sink& sink,
                       const CallContext& call);

}  // namespace gpustats
