// The distance tile kernel, compiled for AVX-512.

#include "distance/cpu/distances.h"
#include "pairwise/cpu/isa.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX512
#include "distance/cpu/distance_tile.h"

namespace gpustats::cpu {
const DistanceTile kDistanceTileAvx512 = distance_tile_with<Avx512>;
}
GPUSTATS_END_TARGET
#endif
