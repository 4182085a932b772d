#pragma once

#include <functional>

#include "pairwise/cpu/run_tiles.h"

// Matrix products on the CPU.
namespace gpustats::cpu {

// One tile of left %*% t(right), as a kernel for run_tiles(). Returns whether all that it read was
// finite.
bool product_tile(const PairwiseProblem& problem, const TileWork& work);

// Takes a column of a product, which is valid only during the call.
using ColumnVisitor = std::function<void(std::int64_t column, const double* values)>;

// Gives `visit` each column of left %*% t(right), in double precision. It runs within the task of
// `work` and in its scratch memory, so no side of the product may be longer than that tile's longer
// side, rounded up to kEdgeStep.
void visit_product(const MatrixView& left, const MatrixView& right, const TileWork& work,
                   const ColumnVisitor& visit);

// The versions of product_tile() for each instruction set, among which it picks.
using ProductTile = decltype(&product_tile);
extern const ProductTile kProductTilePortable, kProductTileAvx2, kProductTileAvx512;

}  // namespace gpustats::cpu
