#pragma once

#include <cstdint>
#include <functional>

#include "base/pairwise_problem.h"
#include "runtime/call.h"
#include "runtime/sink.h"
#include "runtime/task_group.h"

// Cuts a pairwise problem into square tiles, and shares them among the CPU's threads.
namespace gpustats::cpu {

// Tile edges are multiples of this, which every kernel's register block divides.
constexpr std::int64_t kEdgeStep = 48;
// Columns packed at a time: the slice of them that a register block reuses fits in the L1 cache.
constexpr std::int64_t kKTileSize = 256;
// The most running sums for each element, counting the one for dropped columns.
constexpr std::int64_t kMaxPlanes = 3;

// One thread's working memory for a tile. Each part starts on a cache line.
struct Scratch {
  void* left;
  void* right;
  void* planes;
  double* column;
};

// What a kernel needs to compute one tile.
struct TileWork {
  Tile tile;
  Scratch scratch;
  Sink& sink;
  TaskGroup& tasks;
  int thread;
  InstructionSet instruction_set;

  [[nodiscard]] TileWork with_sink(Sink& other) const {
    return {tile, scratch, other, tasks, thread, instruction_set};
  }
};

struct TileEdges {
  std::int64_t min;
  std::int64_t max;
};

// For TileLoop. Larger tiles spend less of their time packing, until they spill from the caches.
constexpr TileEdges kTileLoopEdges{kEdgeStep, 8 * kEdgeStep};

// `kernel` computes a tile, stores it in the sink, and returns whether all that it read was finite.
RunStats run_tiles(const PairwiseProblem& job, TileEdges edges, Sink& sink, const CallContext& call,
                   const std::function<bool(const TileWork&)>& kernel);

}  // namespace gpustats::cpu
