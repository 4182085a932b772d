#include "knn/job.h"
#include "knn/top_k.h"

namespace gpustats {

// Computes every distance, and selects among them as the tiles finish.
RunStats run_on_cpu(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  const auto columns = [&](Range queries, Sink& scores, const CallContext& stage) {
    return run_on_cpu(job.distances.for_columns(queries), scores, stage);
  };
  return top_k_on_host(job.top_k(), columns, sink, call);
}

}  // namespace gpustats
