#include "knn/job.h"
#include "knn/top_k.h"

// The neighbour search on the CPU. It computes every distance, and selects as the tiles finish.

namespace gpustats {

RunStats run_on_cpu(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  const auto columns = [&](Range queries, Sink& scores, const CallContext& batch_call) {
    return run_on_cpu(job.distances.for_columns(queries), scores, batch_call);
  };
  return top_k_on_host(job.top_k(), columns, sink, call);
}

}  // namespace gpustats
