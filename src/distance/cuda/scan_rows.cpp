#include "distance/cuda/scan_rows.h"

#include <algorithm>
#include <cmath>

#include "distance/cuda/for_each_tile.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/device_arena.h"

namespace gpustats::cuda {
namespace {

// A consumer has a thread for each row, and a transpose has as many rows as its block has columns.
// So blocks are square and large.
constexpr std::int64_t kMaxSquareEdge = 6144;

// Cuts tiles into blocks of at most edge^2 elements, and gives each to the consumer, followed by
// its transpose.
struct TileSplitter {
  const SquareConsumer& consumer;
  std::int64_t edge;
  double* dense;
  double* transposed;
  cudaStream_t stream;

  void split(const Tile& tile, const double* values) const {
    const Chunks strips(tile.shape.columns, edge);
    for (std::int64_t strip = 0; strip < strips.count(); ++strip) {
      const Range columns = strips.at(strip);
      const std::int64_t top = tile.shape.packed ? columns.first : 0;
      const Chunks panels(tile.shape.rows - top, edge * edge / columns.count);
      for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
        const Range rows{top + panels.at(panel).first, panels.at(panel).count};
        consume_with_transpose(block_of(tile, values, rows, columns));
      }
    }
  }

  // `rows` and `columns` are counted within the tile.
  [[nodiscard]] SquareBlock block_of(const Tile& tile, const double* values, Range rows,
                                     Range columns) const {
    const Range all_rows{tile.first_row + rows.first, rows.count};
    const Range all_columns{tile.first_column + columns.first, columns.count};
    if (!tile.shape.packed) {
      return {all_rows, all_columns, values + tile.shape.offset(rows.first, columns.first),
              tile.shape.rows};
    }
    for_each_index(ExpandTile{tile.shape, values, rows, columns.first, dense},
                   rows.count * columns.count, stream);
    return {all_rows, all_columns, dense, rows.count};
  }

  void consume_with_transpose(const SquareBlock& block) const {
    consumer(block);
    const Range below = block.rows_below_columns();
    if (below.count == 0) return;
    launch_transpose(
        {block.values + (below.first - block.rows.first), below.count, block.columns.count,
         block.stride, DType::float64, Order::by_column, MemorySpace::device},
        transposed, stream);
    consumer({block.columns, below, transposed, block.columns.count});
  }
};

}  // namespace

RunStats scan_rows(const DistanceSource& source, const SquareConsumer& consumer,
                   DeviceContext& context, const CallContext& call) {
  // The two blocks take up to a quarter of the memory.
  context.require_memory(2 * kMinDeviceBytes, call.resources);
  const std::int64_t fitting = context.available_bytes(call.resources) / 8 / kBytes<double>;
  const std::int64_t edge =
      std::min({source.points, kMaxSquareEdge,
                static_cast<std::int64_t>(std::sqrt(static_cast<double>(fitting)))});
  DeviceArena arena(context, call.resources);
  auto* blocks = arena.allocate<double>(2 * edge * edge);
  const TileSplitter splitter{consumer, edge, blocks, blocks + edge * edge,
                              context.compute_stream()};

  std::int64_t columns_done = 0;
  const TileConsumer split = [&](const Tile& tile, const double* values) {
    require_invariant(!tile.shape.packed || tile.first_column == columns_done,
                      "every strip starts on the diagonal");
    splitter.split(tile, values);
    columns_done = tile.columns().end();
  };
  const RunStats stats = for_each_tile(source, split, context, call, edge);
  // The triangle's last column is empty, and so may be in no tile.
  if (columns_done < source.points) {
    split({source.shape(), {1, 1, true}, source.points - 1, source.points - 1}, nullptr);
    check(cudaStreamSynchronize(context.compute_stream()), "compute on the GPU");
  }
  return stats;
}

}  // namespace gpustats::cuda
