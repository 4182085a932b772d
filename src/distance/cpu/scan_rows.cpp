#include "distance/cpu/scan_rows.h"

#include <atomic>
#include <vector>

#include "distance/cpu/for_each_tile.h"

namespace gpustats::cpu {
namespace {

// The tile as a dense block. One on the diagonal is written to `buffer`.
SquareBlock as_square_block(const Tile& tile, const double* values, std::vector<double>& buffer) {
  const TileShape& shape = tile.shape;
  if (!shape.packed) return {tile.rows(), tile.columns(), values, shape.rows};
  buffer.resize(shape.rows * shape.columns);
  for (std::int64_t j = 0; j < shape.columns; ++j) {
    for (std::int64_t i = 0; i < shape.rows; ++i) {
      buffer[j * shape.rows + i] = square_element(shape, values, i, j);
    }
  }
  return {tile.rows(), tile.columns(), buffer.data(), shape.rows};
}

// The transpose of some of a block's rows, written to `buffer`.
SquareBlock transpose_rows(const SquareBlock& block, Range rows, std::vector<double>& buffer) {
  const std::int64_t stride = block.columns.count;
  buffer.resize(stride * rows.count);
  // A cache line of the transpose is written at a time.
  const Chunks lines(stride, 8);
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    const Range columns = lines.at(line);
    const double* from = block.values + (rows.first - block.rows.first);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      for (std::int64_t j = columns.first; j < columns.end(); ++j) {
        buffer[i * stride + j] = from[j * block.stride + i];
      }
    }
  }
  return {block.columns, rows, buffer.data(), stride};
}

}  // namespace

RunStats scan_rows(const DistanceSource& source, const SquareConsumer& consumer,
                   const CallContext& call) {
  struct Buffers {
    std::vector<double> dense;
    std::vector<double> transposed;
  };
  std::vector<Buffers> buffers(call.resources.threads);
  std::atomic<bool> has_last_column{false};
  const auto consume = [&](const TileWork& work, const double* values) {
    const SquareBlock block = as_square_block(work.tile, values, buffers[work.thread].dense);
    consumer(block, work.tasks);
    if (block.columns.end() == source.points) has_last_column = true;
    const Range below = block.rows_below_columns();
    if (below.count > 0)
      consumer(transpose_rows(block, below, buffers[work.thread].transposed), work.tasks);
    work.tasks.checkpoint();
  };
  const RunStats stats = for_each_block(source, consume, call, TileOrder::wavefront);
  // The triangle's last column is empty, and so may be in no tile.
  if (!has_last_column) {
    const Range last{source.points - 1, 1};
    const double zero = 0;
    TaskGroup tasks(call);
    consumer({last, last, &zero, 1}, tasks);
  }
  return stats;
}

}  // namespace gpustats::cpu
