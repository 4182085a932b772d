#pragma once

#include "pairwise/cpu/run_tiles.h"

namespace gpustats::cpu {

// One tile of left %*% t(right), as a kernel for run_tiles().
bool product_tile(const PairwiseProblem& problem, const TileWork& work);

// The same for each instruction set.
using ProductTile = decltype(&product_tile);
extern const ProductTile kProductTilePortable, kProductTileAvx2, kProductTileAvx512;

}  // namespace gpustats::cpu
