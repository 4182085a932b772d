#pragma once

#include <cstdint>

#include "permutation/job.h"

// The functors of the permutation tests. A sum is taken in parts, each of which belongs to one
// index of a launch. So no addition is atomic, and a result is the same in every run.
namespace gpustats::cuda {

// A block of a tile's coefficients as a dense matrix, with zeros on and above the diagonal.
struct ExpandCoefficients {
  FormCoefficients coefficients;
  TileShape shape;
  const double* distances;
  Range rows;
  std::int64_t first_column;
  double* to;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t i = rows.first + index % rows.count;
    const std::int64_t j = first_column + index / rows.count;
    to[index] = i < shape.top(j) ? 0 : coefficients.of(distances[shape.offset(i, j)]);
  }
};

// Some vectors at consecutive points, with a row for each vector. They have under 2^32 elements.
struct GatherWeights {
  PermutedVectors vectors;
  std::uint32_t first_vector;
  std::uint32_t vector_count;
  std::int64_t first_point;
  double* to;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto i = static_cast<std::uint32_t>(index);
    to[index] = vectors.at(first_vector + i % vector_count, first_point + i / vector_count);
  }
};

// Adds u'Av to the forms of some vectors. `products` has u'A in a row for each vector, and v is the
// vector at `columns`. Part p takes the columns p, p + kPartsPerForm, and so on.
struct AddToForms {
  PermutedVectors vectors;
  Range some;
  Range columns;
  const double* products;
  double* parts;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t row = index % some.count;
    const std::int64_t part = index / some.count;
    const auto vector = static_cast<std::uint32_t>(some.first + row);
    double sum = 0;
    for (std::int64_t j = part; j < columns.count; j += kPartsPerForm) {
      sum += products[j * some.count + row] * vectors.at(vector, columns.first + j);
    }
    parts[vector * kPartsPerForm + part] += sum;
  }
};

// Some whole columns of a square matrix of distances.
struct SquareColumns {
  double* values;
  std::int64_t points;
  Range columns;

  // Null for a column that is not held.
  [[nodiscard]] GPUSTATS_INLINE double* find(std::int64_t column) const {
    const std::int64_t j = column - columns.first;
    return j >= 0 && j < columns.count ? values + j * points : nullptr;
  }
};

// Copies a tile of distances, less their centre, to both halves of the square matrix.
struct FillSquare {
  Tile tile;
  const double* distances;
  double centre;
  SquareColumns square;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t i = index % tile.shape.rows;
    const std::int64_t j = index / tile.shape.rows;
    if (i < tile.shape.top(j)) return;
    const double value = distances[tile.shape.offset(i, j)] - centre;
    if (double* to = square.find(tile.first_column + j)) to[tile.first_row + i] = value;
    if (double* to = square.find(tile.first_row + i)) to[tile.first_column + j] = value;
  }
};

// Adds a tile of y, times the permuted columns of x that are held, to each permutation's sum. The
// parts of a sum are a grid of row_parts by column_parts, repeated over the tile. So neighbouring
// threads read y in order, and one column of x.
struct AddPermutedProducts {
  SquareColumns x;
  Tile tile;
  const double* y;
  double centre;
  Permutations permutations;
  std::int64_t row_parts;
  std::int64_t column_parts;
  double* parts;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int32_t* permutation = permutations.at(index / row_parts / column_parts);
    const std::int32_t* rows = permutation + tile.first_row;
    const std::int64_t row_part = index % row_parts;
    double sum = 0;
    for (std::int64_t j = index / row_parts % column_parts; j < tile.shape.columns;
         j += column_parts) {
      const double* x_column = x.find(permutation[tile.first_column + j] - 1);
      if (x_column == nullptr) continue;
      for (std::int64_t i = tile.shape.top(j) + row_part; i < tile.shape.rows; i += row_parts) {
        sum += x_column[rows[i] - 1] * (y[tile.shape.offset(i, j)] - centre);
      }
    }
    parts[index] += sum;
  }
};

// Adds up the parts of each sum.
struct SumParts {
  const double* parts;
  std::int64_t parts_per_sum;
  double* sums;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    double sum = 0;
    for (std::int64_t i = 0; i < parts_per_sum; ++i) sum += parts[index * parts_per_sum + i];
    sums[index] = sum;
  }
};

}  // namespace gpustats::cuda
