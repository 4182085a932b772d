#pragma once

#include <cstdint>

#include "knn/job.h"
#include "runtime/device.h"
#include "runtime/output.h"

// The part of a neighbour search that is the same on both devices: a point as its own neighbour,
// the choice of arithmetic, and the matrices that R returns.

namespace gpustats {

// How a query is treated when it is also one of the references.
enum class Self : std::int32_t {
  absent,    // the queries are not the references
  left_out,  // it is not its own neighbour; this needs more references than the job's count
  first,     // it is its own first neighbour
};

// Two matrices with a row for each query and a column for each neighbour. Indices count from 1.
struct NeighbourTable {
  OutputView<std::int32_t> indices;
  OutputView<double> distances;
};

// Finds the neighbours of a range of the queries, and writes a row of `table` for each. The
// operands must have at least one column.
RunStats compute_neighbours(const JobRunner<NeighbourJob>& device, NeighbourJob job, Range queries,
                            Self self, const NeighbourTable& table, const CallContext& call);

// Runs each NeighbourJob as a SparseNeighbourJob, as a JobRunner.
struct SparseSearch {
  const Device& device;
  double terms_per_pair;

  RunStats run(const NeighbourJob& job, Sink& sink, const CallContext& call) const {
    return device.run(SparseNeighbourJob{job, terms_per_pair}, sink, call);
  }
};

}  // namespace gpustats
