#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/matrix_view.h"
#include "base/tile.h"

// The arguments of one launch of a pairwise kernel, shared by the pipeline and the .cu files.
namespace gpustats::cuda {

// One launch's share of a tile: a chunk of the inner dimension. `left` and `right` are that chunk
// of the tile's rows of each operand, in device memory.
struct Launch {
  TileShape shape;
  MatrixView left;
  MatrixView right;
  std::int64_t inner_end;  // the columns covered by this and the tile's earlier launches
  bool first;              // the tile's first launch: `partials` holds nothing yet
  bool last;               // the tile's last launch, which writes `values`
  bool finite;             // the operands are known to hold no NA, NaN or infinity
  void* partials;          // running sums: KernelTraits::partials_bytes per element
  std::int64_t size;       // shape.size()
  double* values;
  cudaStream_t stream;

  // For distances, `partials` has a plane of `size` values for each sum, and then one for the count
  // of dropped columns.
  template <class Real>
  [[nodiscard]] GPUSTATS_INLINE Real* plane(int index) const {
    return static_cast<Real*>(partials) + index * size;
  }
};

// A thread block of the pairwise kernels computes about this many rows and columns.
constexpr int kPairwiseBlockEdge = 64;

}  // namespace gpustats::cuda
