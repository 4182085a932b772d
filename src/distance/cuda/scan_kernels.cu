#include "distance/cuda/scan_rows.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {

GPUSTATS_KERNEL(ExpandTile);

}  // namespace gpustats::cuda
