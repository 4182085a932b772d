#pragma once

#include <cstdint>

#include "hclust/job.h"
#include "runtime/device.h"
#include "runtime/output.h"

namespace gpustats {

// The parts of R's `hclust` object, for n points.
struct Tree {
  OutputView<std::int32_t> merge;  // n - 1 rows and two columns
  OutputView<double> height;       // n - 1
  OutputView<std::int32_t> order;  // n
};

struct HclustResult {
  RunStats stats;
  // The first merge whose height is not finite, or -1. If there is one, there is no tree. Merge 0
  // is then between the first two points whose distance is not finite.
  std::int64_t failed_index;
  Merge failed_merge;
};

// The job's points, if it has them, have at least one column.
HclustResult compute_hclust(const JobRunner<HclustJob>& device, HclustJob job, const Tree& tree,
                            const CallContext& call);

}  // namespace gpustats
