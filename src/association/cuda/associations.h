#pragma once

#include <cstdint>

#include "association/job.h"
#include "pairwise/cuda/product.h"
#include "runtime/cuda/device_arena.h"

// Runs an AssociationJob on the GPU.

namespace gpustats::cuda {

// Makes the TileKernel for a job's statistic, and owns the device copies of its parameters. The
// kernel leaves inner products as computed; run() clamps them to [-1, 1].
class StatisticKernel {
 public:
  StatisticKernel(DeviceContext& context, const AssociationJob& job, const CallContext& call);

  [[nodiscard]] const TileKernel& kernel() const { return kernel_; }
  // Adds the time that the constructor took.
  [[nodiscard]] RunStats with_setup(RunStats stats) const {
    stats.setup += seconds_;
    return stats;
  }

 private:
  void prepare_statistic(const CallContext& call);
  const double* upload(const double* columns, std::int64_t count, const CallContext& call);
  void multiply(const Launch& launch, LaunchQueue& queue) const;
  void run_until_done(const Tile& tile, const Launch& launch, std::int64_t threads,
                      LaunchQueue& queue) const;

  DeviceContext& context_;
  AssociationJob job_;
  DeviceArena arena_;
  TileKernel kernel_{{}, 1, 0, kProductStripColumns};
  TileKernel product_{};
  double seconds_ = 0;
};

RunStats run(const AssociationJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
