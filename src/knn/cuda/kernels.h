#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/portability.h"
#include "distance/metrics_transformed.h"
#include "knn/job.h"
#include "knn/neighbour.h"

// The kernels that select neighbours from tiles of all the scores.

namespace gpustats::cuda {

// A sorted top-k list of `length` Neighbours for each query, one after another on the device.
struct TopKLists {
  Neighbour* neighbours;
  std::int32_t length;
  double missing;
};

// Merges a tile's scores into the lists of its columns. A tile with first_row == 0 resets them
// first.
void launch_top_k(const Tile& tile, const double* values, Scores scores, const TopKLists& lists,
                  cudaStream_t stream);

// Turns a tile of the inner products of rows into their cosine distances.
struct CosineFromProducts {
  double* values;
  std::uint32_t rows;
  const double* row_norms;
  const double* column_norms;
  double missing;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto i = static_cast<std::uint32_t>(index);  // A tile has far fewer than 2^32 elements.
    values[i] =
        Cosine::from_product(values[i], row_norms[i % rows], column_norms[i / rows], missing);
  }
};

}  // namespace gpustats::cuda
