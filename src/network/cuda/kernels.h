#pragma once

#include <cstdint>

#include "base/tile.h"
#include "distance/square_block.h"
#include "network/formulas.h"

// The functors of co-expression networks. A tile has under 2^32 elements.
namespace gpustats::cuda {

// Adds a tile of correlations to ConnectivityJob::sums, with an index for each of the tile's rows
// and each column of the sums.
struct AddConnectivities {
  Tile tile;
  const double* correlations;
  const double* powers;
  std::int32_t power_count;
  NetworkType type;
  double* sums;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t i = index % tile.shape.rows;
    const std::int64_t output = index / tile.shape.rows;
    const bool counts_missing = output == power_count;
    const Power raise(counts_missing ? 1 : powers[output]);
    const std::int64_t diagonal = tile.first_row + i - tile.first_column;
    double sum = 0;
    for (std::int64_t j = 0; j < tile.shape.columns; ++j) {
      const double r = correlations[j * tile.shape.rows + i];
      if (j == diagonal || is_correlation(r) == counts_missing) continue;
      sum += counts_missing ? 1 : raise.of(similarity(type, r));
    }
    double& total = sums[output * tile.whole.rows + tile.first_row + i];
    total = tile.first_column == 0 ? sum : total + sum;
  }
};

// The row and the column, in the whole matrix, of a dense tile's element.
struct TileElement {
  std::int64_t row;
  std::int64_t column;

  GPUSTATS_INLINE static TileElement at(const Tile& tile, std::int64_t index) {
    const auto offset = static_cast<std::uint32_t>(index);
    const auto rows = static_cast<std::uint32_t>(tile.shape.rows);
    return {tile.first_row + offset % rows, tile.first_column + offset / rows};
  }
};

// Writes a tile of correlations to the square matrix of adjacencies.
template <class Real>
struct WriteAdjacencies {
  Tile tile;
  const double* correlations;
  OverlapRules rules;
  Real* adjacencies;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto [i, j] = TileElement::at(tile, index);
    adjacencies[tile.whole.offset(i, j)] =
        i == j ? 0 : static_cast<Real>(rules.adjacency(correlations[index]));
  }
};

// Sums each row of the absolute adjacencies.
template <class Real>
struct SumAdjacencies {
  const Real* adjacencies;
  std::int64_t genes;
  double* connectivities;

  GPUSTATS_INLINE void operator()(std::int64_t gene) const {
    double sum = 0;
    GPUSTATS_OVERLAP_LOADS
    for (std::int64_t j = 0; j < genes; ++j) sum += std::fabs(adjacencies[j * genes + gene]);
    connectivities[gene] = sum;
  }
};

// Turns a tile of the products of adjacencies into overlaps, or with `as_distances` into 1 less
// them. Those below the diagonal go to `packed`, as in R's `dist`.
template <class Real>
struct WriteOverlaps {
  Tile tile;
  const double* products;
  const Real* adjacencies;
  const double* connectivities;
  OverlapRules rules;
  bool as_distances;
  double* packed;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto [i, j] = TileElement::at(tile, index);
    if (i <= j) return;
    const double overlap = rules.overlap(products[index], adjacencies[tile.whole.offset(i, j)],
                                         connectivities[i], connectivities[j]);
    const TileShape triangle{tile.whole.rows, tile.whole.rows, true};
    packed[triangle.offset(i, j)] = as_distances ? 1 - overlap : overlap;
  }
};

// Writes the square matrix of overlaps, with 1 on its diagonal.
struct UnpackOverlaps {
  TileShape triangle;
  const double* packed;
  double* square;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t i = index % triangle.rows;
    const std::int64_t j = index / triangle.rows;
    square[index] = i == j ? 1 : square_element(triangle, packed, i, j);
  }
};

}  // namespace gpustats::cuda
