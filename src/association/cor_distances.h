#pragma once

#include <atomic>
#include <string_view>

#include "association/correlation_columns.h"
#include "hclust/job.h"
#include "knn/job.h"
#include "runtime/device.h"

namespace gpustats {

// Runs jobs in the correlation metrics with use = "pairwise.complete.obs", in
// place of a Device. Each distance is 1 - r, or 1 - |r|, over the columns in which both rows are
// present, and an AssociationJob finds r. The operands are on the host, are not transformed, and
// have at least two columns.
class CorDistances {
 public:
  explicit CorDistances(const Device& device) : device_(device) {}

  // Whether some row was constant in the columns that it shares with another. Their distance is NA.
  [[nodiscard]] bool no_deviation() const { return no_deviation_; }

  RunStats run(const DistanceJob& job, Sink& sink, const CallContext& call) const;
  RunStats run(const NeighbourJob& job, Sink& sink, const CallContext& call) const;
  RunStats run(const HclustJob& job, Sink& sink, const CallContext& call) const;

 private:
  // Sends the metric's distances to the sink. Those of a symmetric job are packed.
  RunStats one_minus(std::string_view metric, const CorrelationColumns& prepared,
                     const AssociationJob& job, Sink& sink, const CallContext& call) const;

  const Device& device_;
  mutable std::atomic<bool> no_deviation_{false};
};

}  // namespace gpustats
