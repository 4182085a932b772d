#include "association/cuda/exceedance_kernels.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(PermuteOperand);
GPUSTATS_KERNEL(CountExceedances);
GPUSTATS_KERNEL(FoldMaxima);

}  // namespace gpustats::cuda
