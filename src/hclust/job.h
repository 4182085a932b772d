#pragma once

#include "distance/source.h"
#include "hclust/linkage.h"

namespace gpustats {

// Clusters at least two points. It sends every Merge to the sink, in order, up to the first whose
// height is not finite.
struct HclustJob {
  static constexpr const char* kName = "hclust";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceSource distances;
  const double* sizes;  // the initial size of each point's cluster: hclust()'s `members`
  Linkage linkage;

  // The fraction of the job's progress that is given to getting the distances.
  [[nodiscard]] double distances_share() const {
    return distances.kind == DistanceSource::Kind::dist ? 0 : 0.5;
  }
};
static_assert(has_abi_size<HclustJob>(296));

RunStats run_on_cpu(const HclustJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
