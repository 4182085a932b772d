#pragma once

#include "distance/job.h"
#include "pairwise/cpu/run_tiles.h"

namespace gpustats::cpu {

// One tile of distances, for each instruction set. It returns whether all that it read was finite.
using DistanceTile = bool (*)(const DistanceJob& job, bool floats_are_exact, const TileWork& work);
extern const DistanceTile kDistanceTilePortable, kDistanceTileAvx2, kDistanceTileAvx512;

// A job's distances as a kernel for run_tiles(), in the fastest arithmetic that gives its answer.
class DistanceKernel {
 public:
  DistanceKernel(const DistanceJob& job, const CallContext& call);

  bool operator()(const TileWork& work) const;
  // Notes in the stats which arithmetic that is.
  [[nodiscard]] RunStats with_path(RunStats stats) const;

 private:
  const DistanceJob& job_;
  bool floats_are_exact_;
};

}  // namespace gpustats::cpu
