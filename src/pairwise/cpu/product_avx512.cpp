// product_tile(), compiled for AVX-512.
#include "pairwise/cpu/isa.h"
#include "pairwise/cpu/product.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX512
#include "pairwise/cpu/product_tile.h"

namespace gpustats::cpu {
const ProductTile kProductTileAvx512 = product_tile_with<Avx512>;
}
GPUSTATS_END_TARGET
#endif
