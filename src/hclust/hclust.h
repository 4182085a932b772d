#pragma once

#include <cstdint>

#include "pairwise/pairwise.h"
#include "runtime/call.h"

namespace gpustats {

// The parts of R's `hclust` object, for n points.
struct Tree {
  std::int32_t* merge;  // n - 1 rows and two columns
  double* height;       // n - 1
  std::int32_t* order;  // n
};

struct TreeOutcome {
  Outcome outcome;
  // The first merge whose height is not finite, or -1. If there is one, there is no tree. Merge 0
  // is then between the first two points whose distance is not finite.
  std::int64_t failed_index;
  Merge failed_merge;
};

// The job's points, if it has them, have at least one column.
TreeOutcome compute_hclust(Backend& backend, HclustJob job, const Tree& tree,
                           const CallContext& call);

}  // namespace gpustats
