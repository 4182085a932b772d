#include "permutation/cuda/kernels.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(ExpandCoefficients);
GPUSTATS_KERNEL(GatherWeights);
GPUSTATS_KERNEL(AddToForms);
GPUSTATS_KERNEL(FillSquare);
GPUSTATS_KERNEL(AddPermutedProducts);
GPUSTATS_KERNEL(SumParts);

}  // namespace gpustats::cuda
