// product_tile(), compiled for any processor.
#include "pairwise/cpu/isa.h"
#include "pairwise/cpu/product.h"
#include "pairwise/cpu/product_tile.h"

namespace gpustats::cpu {
const ProductTile kProductTilePortable = product_tile_with<Portable>;
}
