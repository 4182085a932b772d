#pragma once

#include <cstdint>

#include "knn/job.h"
#include "runtime/device.h"

namespace gpustats {

bool suits_gpu_prefilter(const NeighbourJob& job);

// Runs a NeighbourJob by the fastest way, as a JobRunner. The prefilter answers the queries that it
// can: on a GPU first in half precision, and then in floats. The rest get all their distances.
struct NeighbourSearch {
  const Device& device;
  std::int64_t cell_size = 0;  // the rows in a cell of knn/cells.h, or 0 for what suits the device

  RunStats run(const NeighbourJob& job, Sink& sink, const CallContext& call) const;
};

}  // namespace gpustats
