#pragma once

#include "distance/cuda/integer_packing.h"
#include "distance/job.h"
#include "pairwise/cuda/launch.h"

// The launchers of the distance kernels. Each queues its work on a stream and returns.
namespace gpustats::cuda {

// The operands must be doubles or FloatPairs, stored by column.
void launch_distances(const DistanceJob& job, const Launch& launch, int multiprocessors);

// What selects an integer kernel; see with_integer_op() in distance/cuda/integer_ops.h.
struct IntegerOp {
  IntegerSum sum_kind;
  PackFormat format;
  bool plain;  // no value is missing, and every pair's sum of absolute differences is under 2^32
};

// The two integer launchers take packed operands of at most kMaxLaunchWords columns. They leave the
// metric's sums in Launch::partials, which launch_distances() then finishes. launch_squared_diffs()
// uses the tensor cores, for IntegerSum::squared_diffs on PackFormat::bytes.
void launch_integer_op(const IntegerOp& op, const Launch& launch);
void launch_squared_diffs(int byte_planes, const Launch& launch);

}  // namespace gpustats::cuda
