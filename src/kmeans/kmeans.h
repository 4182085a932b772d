#pragma once

#include <cstdint>
#include <vector>

#include "runtime/device.h"

namespace gpustats {

struct KmeansProblem {
  MatrixView points;  // stored by column; at least one column, and a row for each cluster
  std::int64_t clusters;
  std::int64_t max_iterations;
  // Either the first centres, stored by column, or `trials` uniform numbers in [0, 1) for each
  // cluster of each start, from which k-means++ picks them.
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
  std::int64_t iterations = 0;  // one more than were allowed, if it did not converge
  bool reseeded = false;        // whether a cluster ran empty
};

struct KmeansResult {
  RunStats stats;
  Clustering best;
  double total;  // the sum of squares about the mean
};

// Lloyd's algorithm. The backend finds each point's nearest centre. The centres are summed on the
// host in the order of the points, as R sums them, so that every tie falls the same way.
KmeansResult compute_kmeans(const Device& device, KmeansProblem job, const CallContext& call);

}  // namespace gpustats
