#include "runtime/cuda/for_each_index.h"
#include "svd/cuda/kernels.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(StandardiseEntries);
GPUSTATS_KERNEL(FillPanel);
GPUSTATS_KERNEL(AddEntries);
GPUSTATS_KERNEL(SumPieces);
GPUSTATS_KERNEL(AddPieces);

}  // namespace gpustats::cuda
