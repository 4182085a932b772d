// The distance tile kernel, compiled for any processor.

#include "distance/cpu/distance_tile.h"
#include "distance/cpu/distances.h"
#include "pairwise/cpu/isa.h"

namespace gpustats::cpu {
const DistanceTile kDistanceTilePortable = distance_tile_with<Portable>;
}
