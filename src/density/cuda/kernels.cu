#include "density/cuda/kernels.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(SelectWithinRadius);
GPUSTATS_KERNEL(LowerWeights);
GPUSTATS_KERNEL(LowerEnds);

}  // namespace gpustats::cuda
