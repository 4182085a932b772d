#pragma once

#include <cstdint>

#include "pairwise/pairwise.h"
#include "runtime/call.h"

namespace gpustats {

// What becomes of a point among its own neighbours. R/knn.R names these in the same order.
enum class Self : std::int32_t {
  absent,    // the queries are other points
  left_out,  // the references then number more than the job's count
  first,
};

// Two matrices with a row for each query and a column for each neighbour. Indices count from 1.
struct NeighbourTable {
  std::int32_t* indices;
  double* distances;
};

// The table has a row for each of the `queries`. The operands have at least one column.
Outcome compute_neighbours(Backend& backend, NeighbourJob job, Range queries, Self self,
                           const NeighbourTable& table, const CallContext& call);

}  // namespace gpustats
