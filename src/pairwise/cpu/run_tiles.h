#pragma once

#include <cstdint>
#include <functional>

#include "base/pairwise_problem.h"
#include "base/sparse.h"
#include "runtime/call.h"
#include "runtime/sink.h"
#include "runtime/task_group.h"

// Cuts a pairwise problem into square tiles, and shares them among the CPU's threads.
namespace gpustats::cpu {

// Every register block of TileLoop divides this. Tile edges are multiples of it, unless TileEdges
// allows smaller ones.
constexpr std::int64_t kEdgeStep = 48;
// The length of a k-tile: the part of the inner dimension that is packed at a time. The panel of it
// that a register block reuses fits in the L1 cache.
constexpr std::int64_t kKTileSize = 256;
// The maximum number of running sums for each element, counting the one for dropped columns.
constexpr std::int64_t kMaxPlanes = 3;

// One thread's working memory for a tile. Each part starts on a cache line.
struct Scratch {
  void* left;        // the packed k-tile of the left operand
  void* right;       // the packed k-tile of the right operand
  void* planes;      // the running sums
  double* expanded;  // a k-tile of a sparse operand, on its way to being packed
  double* column;    // one column of finished values, on its way to the sink
};

// What a kernel needs to compute one tile.
struct TileWork {
  Tile tile;
  Scratch scratch;
  Sink& sink;
  TaskGroup& tasks;
  int thread;
  InstructionSet instruction_set;

  // A block of up to one k-tile as a dense view, which is valid until the next call.
  [[nodiscard]] MatrixView dense(const MatrixView& block) const {
    return block.is_strided() ? block : expand(block, scratch.expanded);
  }

  [[nodiscard]] TileWork with_sink(Sink& other) const {
    return {tile, scratch, other, tasks, thread, instruction_set};
  }
};

// The range within which run_tiles() chooses the edge of its tiles.
struct TileEdges {
  std::int64_t min;
  std::int64_t max;
};

// The edges for kernels that use TileLoop. Larger tiles spend less of their time packing, until
// they spill from the caches.
constexpr TileEdges kTileLoopEdges{kEdgeStep, 8 * kEdgeStep};

// The order in which run_tiles() takes its tiles. `wavefront` is for a lower triangle: it takes one
// antidiagonal of tiles at a time, from the top left. No two tiles of one have an index in common,
// as a row or as a column, and every index meets the others in increasing order.
enum class TileOrder { any, wavefront };

// Calls `kernel` on every tile, from several threads. It computes the tile, stores it in the sink,
// and returns whether every value that it read was finite.
RunStats run_tiles(const PairwiseProblem& problem, TileEdges edges, Sink& sink,
                   const CallContext& call, const std::function<bool(const TileWork&)>& kernel,
                   TileOrder order = TileOrder::any);

}  // namespace gpustats::cpu
