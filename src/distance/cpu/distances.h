#pragma once

#include "distance/job.h"
#include "pairwise/cpu/run_tiles.h"

// Distances on the CPU: chooses the arithmetic and the instruction set for distance_tile.h.

namespace gpustats::cpu {

// The tile kernel, as compiled for each instruction set. It returns whether every value that it
// read was finite.
using DistanceTile = bool (*)(const DistanceJob& job, bool floats_are_exact, const TileWork& work);
extern const DistanceTile kDistanceTilePortable, kDistanceTileAvx2, kDistanceTileAvx512;

// A DistanceJob as a kernel for run_tiles(), in the fastest arithmetic that gives the job's answer.
// The job must outlive it.
class DistanceKernel {
 public:
  DistanceKernel(const DistanceJob& job, const CallContext& call);

  bool operator()(const TileWork& work) const;
  // Returns `stats` with the ComputePath that the kernel takes.
  [[nodiscard]] RunStats with_path(RunStats stats) const;

 private:
  const DistanceJob& job_;
  bool floats_are_exact_;
};

}  // namespace gpustats::cpu
