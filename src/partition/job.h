#pragma once

#include "distance/source.h"
#include "partition/folds.h"
#include "runtime/output.h"

namespace gpustats {

// Folds every row of the square matrix of distances. `results` has a row for each point, and a
// column for each of the fold's outputs.
template <class Fold>
struct FoldJob {
  static constexpr const char* kName = Fold::kName;
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceSource distances;
  Fold fold;
  OutputView<double> results;
};
static_assert(has_abi_size<FoldJob<ClusterFold>>(320) && has_abi_size<FoldJob<SwapFold>>(320));

// It is instantiated for the folds of partition/folds.h.
template <class Fold>
RunStats run_on_cpu(const FoldJob<Fold>& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
