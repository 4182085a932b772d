#pragma once

#include "kmeans/kmeans.h"
#include "knn/neighbour.h"
#include "runtime/task_group.h"

namespace gpustats {

// Reseeds each empty cluster of a k-means fit with one point and its duplicates. It takes the point
// that is farthest from its `nearest` centre, among those whose cluster has other distinct points.
// Returns false if there is none, which means fewer distinct points than clusters.
bool reseed_empty_clusters(const MatrixView& points, const Neighbour* nearest, Clustering& fit,
                           TaskGroup& tasks);

}  // namespace gpustats
