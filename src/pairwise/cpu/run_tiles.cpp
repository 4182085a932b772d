#include "pairwise/cpu/run_tiles.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>

#include "base/error.h"
#include "base/numeric.h"
#include "base/stopwatch.h"

namespace gpustats::cpu {
namespace {

constexpr std::int64_t kTilesPerThread = 4;
constexpr std::int64_t kMaxScratchBytes = 144 * kMiB;

// Every thread's Scratch. It is not initialised, so pages that a kernel does not use cost no
// memory.
class ScratchSpace {
 public:
  ScratchSpace(std::int64_t edge, int threads)
      : edge_(edge),
        cache_lines_(new CacheLine[threads * bytes_per_thread(edge) / kBytes<CacheLine>]) {}

  static std::int64_t bytes_per_thread(std::int64_t edge) {
    return (3 * kKTileSize + 1 + kMaxPlanes * edge) * edge * kBytes<double>;
  }

  [[nodiscard]] Scratch of(int thread) const {
    double* left = cache_lines_[thread * bytes_per_thread(edge_) / kBytes<CacheLine>].values;
    double* right = left + edge_ * kKTileSize;
    double* expanded = right + edge_ * kKTileSize;
    double* column = expanded + edge_ * kKTileSize;
    return {left, right, column + edge_, expanded, column};
  }

 private:
  struct alignas(64) CacheLine {
    double values[8];
  };

  std::int64_t edge_;
  std::unique_ptr<CacheLine[]> cache_lines_;
};

// The largest square tiles that still give every thread several, and keep the scratch memory within
// kMaxScratchBytes.
Tiling choose_tiling(const PairwiseProblem& problem, TileEdges edges, TileOrder order,
                     int threads) {
  const std::int64_t rows = problem.left.rows;
  const std::int64_t columns = problem.right.rows;
  std::int64_t edge = std::min(edges.max, round_up(std::max(rows, columns), kEdgeStep));
  for (; edge > edges.min; edge = edge > kEdgeStep ? edge - kEdgeStep : edge / 2) {
    const std::int64_t down = ceil_div(rows, edge);
    const std::int64_t tiles =
        problem.layout == Layout::dense ? down * ceil_div(columns, edge) : down * (down + 1) / 2;
    const std::int64_t at_once = order == TileOrder::wavefront ? down / 2 : tiles;
    const bool balanced = threads == 1 || at_once >= kTilesPerThread * threads;
    if (balanced && threads * ScratchSpace::bytes_per_thread(edge) <= kMaxScratchBytes) break;
  }
  return {rows, columns, problem.layout, edge, edge};
}

// Calls `task` with the number of each tile of a lower triangle, in TileOrder::wavefront. Tile (i,
// j) is on antidiagonal i + j.
void run_antidiagonals(const Tiling& tiling, TaskGroup& tasks, const Task& task) {
  const std::int64_t down = ceil_div(tiling.rows, tiling.tile_rows);
  const std::int64_t across = ceil_div(tiling.columns, tiling.tile_columns);
  for (std::int64_t sum = 0; sum < down + across - 1; ++sum) {
    const std::int64_t first = std::max<std::int64_t>(sum - (down - 1), 0);
    tasks.run(std::min(sum / 2 + 1, across) - first, [&](std::int64_t index, int thread) {
      const std::int64_t j = first + index;
      task(j * down + (sum - j) - j, thread);
    });
  }
}

}  // namespace

RunStats run_tiles(const PairwiseProblem& problem, TileEdges edges, Sink& sink,
                   const CallContext& call, const std::function<bool(const TileWork&)>& kernel,
                   TileOrder order) {
  require_host_values(problem.left);
  require_host_values(problem.right);
  const Tiling tiling = choose_tiling(problem, edges, order, call.resources.threads);
  TaskGroup tasks(call,
                  static_cast<double>(tiling.size()) * static_cast<double>(problem.inner_dim()));
  RunStats stats{};

  // Pre-faults the result. Tiles that run together share pages, and would queue for each page
  // fault.
  Stopwatch stopwatch;
  const std::int64_t size = problem.shape().size();
  const Chunks pages(size, values_per_prefault(size, tasks.size()), sink.page_phase());
  tasks.run(pages.count(),
            [&](std::int64_t page, int /*thread*/) { sink.prefault(pages.at(page)); });
  const ScratchSpace scratch(round_up(tiling.tile_rows, kEdgeStep), tasks.size());
  stats.setup = stopwatch.seconds();

  stopwatch.restart();
  std::atomic<bool> saw_non_finite{false};
  const Task compute = [&](std::int64_t index, int thread) {
    const Tile tile = tiling.at(index);
    if (tile.shape.size() == 0) return;
    if (!kernel(TileWork{tile, scratch.of(thread), sink, tasks, thread, call.instruction_set}))
      saw_non_finite = true;
  };
  if (order == TileOrder::wavefront) {
    run_antidiagonals(tiling, tasks, compute);
  } else {
    tasks.run(tiling.count(), compute);
  }
  stats.compute = stopwatch.seconds();
  stats.saw_non_finite = saw_non_finite ? 1 : 0;
  return stats;
}

}  // namespace gpustats::cpu
