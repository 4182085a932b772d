#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "distance/cuda/integer_packing.h"
#include "runtime/call.h"

// The host's view of our kernels. Each function queues its work on a stream and returns.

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

// A block of the distance kernels computes about this many rows and columns.
constexpr int kDistanceBlockEdge = 64;

// The operands must be doubles or FloatPairs, stored by column.
void launch_distances(const DistanceJob& job, const Launch& launch, int multiprocessors);

struct IntegerOp {
  IntegerSum sum_kind;
  PackFormat format;
  bool plain;  // no value is missing, and no pair's gaps add up to 2^32
};

// These take coded operands of at most kMaxLaunchWords columns. They leave a metric's sums in the
// carry, from which launch_distances() can finish them. The second is squared_diffs on bytes.
void launch_integer_op(const IntegerOp& job, const Launch& launch);
void launch_squared_diffs(int planes, const Launch& launch);

// Copies `from`, which has no gaps and which the device can read in whole 4-byte words, converting
// integers to floats or doubles, or floats to doubles.
void launch_widen(const MatrixView& from, const MatrixView& to, cudaStream_t stream);

// Copies doubles that are stored by column, with no gaps, to `rows`.
void launch_transpose(const MatrixView& from, double* rows, cudaStream_t stream);
// Copies the lower triangle of a square matrix to the upper.
void launch_mirror(double* values, std::int64_t order, cudaStream_t stream);

// Throws if this library holds no code that the current device can run.
void check_kernels_load();

}  // namespace gpustats::cuda
