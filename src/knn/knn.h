#pragma once

#include <cstdint>

#include "knn/job.h"
#include "runtime/device.h"
#include "runtime/output.h"

namespace gpustats {

// What becomes of a point among its own neighbours.
enum class Self : std::int32_t {
  absent,    // the queries are other points
  left_out,  // the references then number more than the job's count
  first,
};

// Two matrices with a row for each query and a column for each neighbour. Indices count from 1.
struct NeighbourTable {
  OutputView<std::int32_t> indices;
  OutputView<double> distances;
};

// The table has a row for each of the `queries`. The operands have at least one column.
RunStats compute_neighbours(const JobRunner<NeighbourJob>& device, NeighbourJob job, Range queries,
                            Self self, const NeighbourTable& table, const CallContext& call);

}  // namespace gpustats
