// The distance tile kernel, compiled for AVX2.

#include "distance/cpu/distances.h"
#include "pairwise/cpu/isa.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX2
#include "distance/cpu/distance_tile.h"

namespace gpustats::cpu {
const DistanceTile kDistanceTileAvx2 = distance_tile_with<Avx2>;
}
GPUSTATS_END_TARGET
#endif
