#pragma once

#include <cstdint>

#include "distance/source.h"
#include "runtime/device.h"
#include "runtime/output.h"

// The distances between points and clusters, of which silhouettes are made.
namespace gpustats {

// One or more clusterings of the same points. `labels` has a column for each, in which every number
// from 1 to that clustering's count occurs.
struct Clusterings {
  const std::int32_t* labels;
  const std::int32_t* cluster_counts;
  std::int32_t count;
};

// Each has a row for each point and a column for each clustering. The last two may be empty.
struct Silhouettes {
  OutputView<double> within;           // the mean distance to the rest of its cluster, or 0
  OutputView<double> between;          // the least mean distance to another cluster
  OutputView<std::int32_t> neighbour;  // the first cluster at that distance
  OutputView<double> farthest_within;  // the largest distance to a point of its cluster
  OutputView<double> nearest_outside;  // the smallest distance to any other point
};

// Takes one pass over the distances. If one of a point's distances is not finite, neither is its
// `within`.
RunStats compute_silhouettes(const Device& device, const DistanceSource& distances,
                             const Clusterings& clusterings, const Silhouettes& to,
                             const CallContext& call);

}  // namespace gpustats
