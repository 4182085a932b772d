// product_tile(), compiled for AVX2.
#include "pairwise/cpu/isa.h"
#include "pairwise/cpu/product.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX2
#include "pairwise/cpu/product_tile.h"

namespace gpustats::cpu {
const ProductTile kProductTileAvx2 = product_tile_with<Avx2>;
}
GPUSTATS_END_TARGET
#endif
