#pragma once

#include <cstdint>
#include <functional>

#include "base/tile.h"
#include "knn/neighbour.h"
#include "runtime/call.h"
#include "runtime/sink.h"

namespace gpustats {

// Picks the `count` nearest rows in each column of a dense result. Its columns are the queries.
struct TopK {
  TileShape shape;
  std::int64_t count;
  Scores scores;
  double missing;
};

// Sends some of the result's columns to a sink, as a result of their own.
using ComputeColumns = std::function<RunStats(Range queries, Sink&, const CallContext&)>;

// The lists of Neighbours, for any count: every score comes to the host, where each query keeps
// its nearest so far.
RunStats top_k_on_host(const TopK& top_k, const ComputeColumns& columns, Sink& sink,
                       const CallContext& call);

}  // namespace gpustats
