#include "network/cuda/kernels.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(AddConnectivities);
GPUSTATS_KERNEL(WriteAdjacencies<float>);
GPUSTATS_KERNEL(WriteAdjacencies<double>);
GPUSTATS_KERNEL(SumAdjacencies<float>);
GPUSTATS_KERNEL(SumAdjacencies<double>);
GPUSTATS_KERNEL(WriteOverlaps<float>);
GPUSTATS_KERNEL(WriteOverlaps<double>);
GPUSTATS_KERNEL(UnpackOverlaps);

}  // namespace gpustats::cuda
