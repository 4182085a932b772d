#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/matrix_view.h"
#include "base/tile.h"

namespace gpustats::cuda {

// One launch's share of a tile: some of the columns of its operands, which are on the device.
struct Launch {
  TileShape shape;
  MatrixView left;
  MatrixView right;
  std::int64_t columns_taken;  // by this launch and the tile's earlier ones
  bool first;                  // of the tile's launches: there is nothing in `partials` yet
  bool last;                   // the tile's values are to be written
  bool finite;                 // the operands are known to hold no NA, NaN or infinity
  void* partials;              // Demand::partials_bytes for each cell
  std::int64_t size;
  double* values;
  cudaStream_t stream;

  // For distances, the carry has a plane for each sum, and then one for the dropped columns.
  template <class Real>
  [[nodiscard]] GPUSTATS_INLINE Real* plane(int index) const {
    return static_cast<Real*>(partials) + index * size;
  }
};

// A thread block of the pairwise kernels computes about this many rows and columns.
constexpr int kDistanceBlockEdge = 64;

}  // namespace gpustats::cuda
