#pragma once

#include <cstdint>

#include "distance/source.h"
#include "runtime/device.h"
#include "runtime/output.h"

// DBSCAN, from the pairs of points that lie within a radius.
namespace gpustats {

struct DbscanProblem {
  DistanceSource distances;
  double radius;
  // A core point has at least this weight within the radius, its own included.
  double min_weight;
  const double* weights;  // of each point, or null for 1
  bool takes_border_points;
  std::int64_t max_pairs;
};

// With either failure, no cluster is written.
struct DbscanResult {
  RunStats stats;
  std::int32_t faulty_point;  // as in density/job.h
  bool too_many_pairs;
};

// Clusters are numbered from 1 in the order of their first core points, and noise is 0. A border
// point joins the first cluster that reaches it.
DbscanResult compute_dbscan(const Device& device, const DbscanProblem& problem,
                            OutputView<std::int32_t> clusters, const CallContext& call);

}  // namespace gpustats
