#pragma once

#include <cstdint>
#include <optional>

#include "distance/cuda/integer_packing.h"
#include "distance/job.h"
#include "pairwise/cuda/tile_kernel.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// A job of distances as the pipeline is to run it. Where integer arithmetic gives the same answer,
// and the codes fit on the device, it uploads those, and keeps them for as long as it lives.
class DistanceKernel {
 public:
  DistanceKernel(DeviceContext& context, const DistanceJob& job, const CallContext& call);

  [[nodiscard]] const PairwiseProblem& problem() const { return problem_; }
  [[nodiscard]] const TileKernel& kernel() const { return kernel_; }
  // The pipeline's report, with what went before it.
  [[nodiscard]] RunStats with_setup(RunStats stats) const {
    stats.add(stats_);
    return stats;
  }

 private:
  enum class Attempt { done, wrong_packing, impossible };
  Attempt try_packing(const std::optional<IntegerPacking>& packing, IntegerSum sum_kind,
                      TaskGroup& tasks);

  DeviceContext& context_;
  const DistanceJob& job_;
  DeviceArena arena_;
  PairwiseProblem problem_;
  TileKernel kernel_;
  RunStats stats_{};
};

RunStats run(const DistanceJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
