#pragma once

#include "pairwise/cpu/run_tiles.h"

// Matrix products on the CPU.
namespace gpustats::cpu {

// One tile of left %*% t(right), as a kernel for run_tiles(). Returns whether all that it read was
// finite.
bool product_tile(const PairwiseProblem& problem, const TileWork& work);

// The versions of product_tile() for each instruction set, among which it picks.
using ProductTile = decltype(&product_tile);
extern const ProductTile kProductTilePortable, kProductTileAvx2, kProductTileAvx512;

}  // namespace gpustats::cpu
