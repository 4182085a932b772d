#pragma once

#include <cstdint>

#include "partition/silhouette.h"

// Partitioning around medoids, by the BUILD and SWAP of Kaufman and Rousseeuw. Every sum is taken
// in the order of the points, and ties are broken as in cluster::pam().
namespace gpustats {

struct PamProblem {
  DistanceSource distances;
  std::int32_t medoids;  // k, which is less than the number of points
  bool swaps;
  // Sets of k different points, counted from 1, from each of which to start in place of BUILD. The
  // first that ends with the least objective is kept.
  const std::int32_t* starts;
  std::int64_t start_count;
};

struct PamOutputs {
  OutputView<std::int32_t> medoids;   // of each cluster, counted from 1
  OutputView<std::int32_t> clusters;  // of each point, numbered in the order of their first points
  OutputView<double> distances;       // of each point from its medoid
  OutputView<double> objectives;      // the mean of those, before SWAP and after it
  Silhouettes silhouettes;            // with the extremes, or else empty
};

struct PamResult {
  RunStats stats;
  // A point with a distance that is not finite, counted from 1, or 0. If there is one, nothing is
  // written.
  std::int64_t faulty_point;
};

PamResult compute_pam(const Device& device, const PamProblem& problem, const PamOutputs& to,
                      const CallContext& call);

}  // namespace gpustats
