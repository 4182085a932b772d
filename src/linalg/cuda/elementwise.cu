#include "linalg/cuda/elementwise.h"
#include "runtime/cuda/for_each_index.h"

// Instantiates the kernel of each functor in elementwise.h and reduce.h.

namespace gpustats::cuda {

GPUSTATS_KERNEL(Map);
GPUSTATS_KERNEL(Subset);
GPUSTATS_KERNEL(Pad);
GPUSTATS_KERNEL(SetBlock);
GPUSTATS_KERNEL(Unpack);
GPUSTATS_KERNEL(ScaleTriangles);
GPUSTATS_KERNEL(Reflectors);
GPUSTATS_KERNEL(InvertTau);
GPUSTATS_KERNEL(FindNan);
GPUSTATS_KERNEL(MarkMissingProducts);
GPUSTATS_KERNEL(Convert<float, double>);
GPUSTATS_KERNEL(Convert<double, float>);
GPUSTATS_KERNEL(AccumulateElements);
GPUSTATS_KERNEL(MergeAccumulators);
GPUSTATS_KERNEL(WriteAccumulators);

}  // namespace gpustats::cuda
