#pragma once

#include "distance/cuda/integer_packing.h"
#include "distance/job.h"
#include "pairwise/cuda/launch.h"

// The launchers of the distance kernels. Each queues its work on a stream and returns.
namespace gpustats::cuda {

// The operands must be doubles or FloatPairs, stored by column.
void launch_distances(const DistanceJob& job, const Launch& launch, int multiprocessors);

struct IntegerOp {
  IntegerSum sum_kind;
  PackFormat format;
  bool plain;  // no value is missing, and no pair's gaps add up to 2^32
};

// These take coded operands of at most kMaxLaunchWords columns. They leave a metric's sums in the
// carry, from which launch_distances() can finish them. The second is squared_diffs on bytes.
void launch_integer_op(const IntegerOp& job, const Launch& launch);
void launch_squared_diffs(int planes, const Launch& launch);

}  // namespace gpustats::cuda
