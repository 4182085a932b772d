#pragma once

#include <vector>

#include "density/job.h"
#include "hclust/hclust.h"
#include "runtime/task_group.h"

namespace gpustats {

// Writes the single linkage of a connected graph, whose edges come in any number of lists. Ties are
// broken as the dbscan package breaks them in the complete graph. So the tree is that package's, if
// these edges include every one that is in any minimum spanning tree of the complete graph.
void write_single_linkage(const std::vector<std::vector<EdgeKey>>& edges, const Tree& tree,
                          TaskGroup& tasks);

}  // namespace gpustats
