#pragma once

#include <cstdint>
#include <optional>

#include "distance/cuda/integer_packing.h"
#include "distance/job.h"
#include "pairwise/cuda/tile_kernel.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_context.h"

// Distances on the GPU: chooses between the integer and the floating-point kernels.

namespace gpustats::cuda {

// A DistanceJob as the problem and the TileKernel that run_pipeline() takes. If integer arithmetic
// gives the same answer and the packed operands fit on the device, the constructor uploads them,
// and they stay there for as long as this object lives. The job must outlive it.
class DistanceKernel {
 public:
  DistanceKernel(DeviceContext& context, const DistanceJob& job, const CallContext& call);

  [[nodiscard]] const PairwiseProblem& problem() const { return problem_; }
  [[nodiscard]] const TileKernel& kernel() const { return kernel_; }
  // Returns the pipeline's `stats` plus those of packing and uploading the operands.
  [[nodiscard]] RunStats with_setup(RunStats stats) const {
    stats.add(stats_);
    return stats;
  }

 private:
  // `wrong_packing` means that a value did not fit, but another packing might hold it.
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
