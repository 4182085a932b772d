#pragma once

#include <cstdint>

#include "distance/source.h"
#include "hclust/hclust.h"
#include "runtime/device.h"

// HDBSCAN's hierarchy: single linkage on mutual reachability, from a minimum spanning tree.
// docs/dev/density.md explains the search.
namespace gpustats {

struct ReachabilityProblem {
  DistanceSource distances;  // of two points or more, in double precision
  std::int64_t core_rank;    // a core distance is that of this nearest other point, from 1
  // Whether to look at every distance for a faulty one, even if the tree is known without.
  bool checks_all;
};

struct ReachabilityResult {
  RunStats stats;
  std::int32_t faulty_point;  // as in density/job.h; if there is one, no tree is written
};

ReachabilityResult compute_reachability_tree(const Device& device,
                                             const ReachabilityProblem& problem,
                                             OutputView<double> core_distances, const Tree& tree,
                                             const CallContext& call);

}  // namespace gpustats
