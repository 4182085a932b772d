#include "partition/cuda/fold_rows.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(FoldBlock<ClusterFold>);
GPUSTATS_KERNEL(FoldBlock<SwapFold>);

}  // namespace gpustats::cuda
