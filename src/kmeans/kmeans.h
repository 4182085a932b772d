#pragma once

#include <cstdint>
#include <vector>

#include "runtime/device.h"

// K-means by Lloyd's algorithm, with k-means++ seeding. It has no kernels of its own, and runs
// NeighbourJobs and DistanceJobs on either device. docs/dev/kmeans.md has the method.

namespace gpustats {

struct KmeansProblem {
  MatrixView points;  // stored by column; at least one column, and no fewer rows than clusters
  std::int64_t clusters;
  std::int64_t max_iterations;
  // One of these two is null. `centres` has the initial centres, stored by column. `draws` has
  // `trials` uniform numbers in [0, 1) for each cluster of each start, from which k-means++ picks
  // them.
  const double* centres;
  const double* draws;
  std::int64_t trials;
  std::int64_t starts;
  DType arithmetic;
  double missing;
};

struct Clustering {
  std::vector<std::int32_t> cluster;  // of each point, from 0
  std::vector<double> centres;        // stored by column
  std::vector<double> within;         // each cluster's sum of squares
  std::vector<std::int32_t> sizes;
  std::int64_t iterations = 0;  // max_iterations + 1 if it did not converge
  bool reseeded = false;        // whether an empty cluster was reseeded
};

struct KmeansResult {
  RunStats stats;
  Clustering best;
  double total;  // the sum of squares about the mean
};

// Returns the best fit of all starts. The device finds each point's nearest centre. The centres are
// summed on the host in the order of the points, as R sums them, so that every tie falls the same
// way.
KmeansResult compute_kmeans(const Device& device, KmeansProblem problem, const CallContext& call);

}  // namespace gpustats
