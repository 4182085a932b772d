#pragma once

#include <functional>

#include "distance/source.h"
#include "distance/square_block.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Queues work on the compute stream that reads a block.
using SquareConsumer = std::function<void(const SquareBlock& block)>;

// Gives `consumer` the square matrix of distances, as distance/square_block.h describes. All the
// queued work has ended when this returns.
RunStats scan_rows(const DistanceSource& source, const SquareConsumer& consumer,
                   DeviceContext& context, const CallContext& call);

// Writes some rows and columns of a tile as a dense matrix, of under 2^32 elements.
struct ExpandTile {
  TileShape shape;
  const double* values;
  Range rows;
  std::int64_t first_column;
  double* to;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto at = static_cast<std::uint32_t>(index);
    const auto height = static_cast<std::uint32_t>(rows.count);
    to[index] = square_element(shape, values, rows.first + at % height, first_column + at / height);
  }
};

}  // namespace gpustats::cuda
