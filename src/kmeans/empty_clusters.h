#pragma once

#include "kmeans/kmeans.h"
#include "knn/neighbour.h"
#include "runtime/task_group.h"

namespace gpustats {

// Gives each empty cluster, with its duplicates, the point that is farthest from its `nearest`
// centre and leaves others behind. False if there is none: the distinct points are then too few.
bool reseed_empty_clusters(const MatrixView& points, const Neighbour* nearest, Clustering& fit,
                           TaskGroup& tasks);

}  // namespace gpustats
