#pragma once

#include <cstdint>

#include "hclust/job.h"
#include "runtime/device.h"
#include "runtime/output.h"

// The part of hierarchical clustering that is the same on both devices: it runs an HclustJob, and
// turns the merges into R's `hclust` object.

namespace gpustats {

// The parts of R's `hclust` object, for n points.
struct Tree {
  OutputView<std::int32_t> merge;  // n - 1 rows and two columns
  OutputView<double> height;       // n - 1
  OutputView<std::int32_t> order;  // n
};

// Writes tree.order from tree.merge: the leaves from left to right.
void write_leaf_order(const Tree& tree);

struct HclustResult {
  RunStats stats;
  // The index of the first merge whose height is not finite, or -1. If there is one, no tree is
  // written. A distance that is not finite fails at index 0, with the first such pair of points.
  std::int64_t failed_index;
  Merge failed_merge;
};

// If the distances come from points, those must have at least one column.
HclustResult compute_hclust(const JobRunner<HclustJob>& device, HclustJob job, const Tree& tree,
                            const CallContext& call);

}  // namespace gpustats
