#include "runtime/tile_plan.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/error.h"
#include "base/numeric.h"

namespace gpustats {
namespace {

// A thread block computes this many rows and columns of a tile, or twice or half as many.
constexpr std::int64_t kBlockEdge = 64;
constexpr std::int64_t kMinBlockEdge = kBlockEdge / 2;
// On a slow device, tiles shrink before a launch's inner dimension falls below this. Otherwise
// loading and storing the partials would be most of the launch's cost.
constexpr std::int64_t kMinLaunchInnerDim = 256;
// Keeps a launch within CUDA's limit on a grid's second dimension.
constexpr std::int64_t kMaxTileColumns = kMiB;
// Caps the thread scratch, and likewise the copies of a tile's rows, in a plan with ThreadScratch.
constexpr std::int64_t kMaxShareBytes = 2048 * kMiB;

// The length of a tile's edge, at most `limit`: the whole extent, or else a whole number of thread
// blocks if at least one fits.
std::int64_t tile_extent(std::int64_t extent, std::int64_t limit) {
  if (extent <= limit) return extent;
  const std::int64_t edge = limit < 4 * kBlockEdge ? kBlockEdge : 2 * kBlockEdge;
  return limit < edge ? limit : limit / edge * edge;
}

// Tiles of at most `elements` elements and with no edge over `max_edge`, as tall as a width of
// `columns` allows.
Tiling make_tiling(const PairwiseProblem& problem, std::int64_t elements, std::int64_t columns,
                   std::int64_t max_edge) {
  const std::int64_t rows = tile_extent(
      problem.left.rows, std::min(elements / std::min(columns, problem.right.rows), max_edge));
  const std::int64_t max_width =
      problem.layout == Layout::dense ? std::min(kMaxTileColumns, max_edge) : rows;
  return {problem.left.rows, problem.right.rows, problem.layout, rows,
          tile_extent(problem.right.rows, std::min(elements / rows, max_width))};
}

// Resident operands get tall tiles, since a strip of full height is contiguous in the result.
// Streamed operands get square tiles, which need the fewest uploaded bytes.
void cut_into_tiles(TilePlan& plan, const PairwiseProblem& problem, const KernelTraits& traits,
                    std::int64_t elements, std::int64_t max_edge) {
  const auto edge = static_cast<std::int64_t>(std::sqrt(static_cast<double>(elements)));
  plan.tiling = make_tiling(problem, elements,
                            plan.resident ? std::min(traits.strip_columns, edge) : edge, max_edge);
  plan.tile_bytes = plan.tiling.tile_rows * plan.tiling.tile_columns * kBytes<double>;
  plan.tile_buffers = std::min(kTileBuffers, plan.tiling.count());
}

// Plans for a kernel with ThreadScratch, whose launches span the whole inner dimension. On entry
// `plan` has the bytes of the whole operands. The minimum is one row, one element and one thread.
// Beyond that, a tile's rows, the tile buffers and the thread scratch each get a third of the rest.
TilePlan plan_with_thread_scratch(TilePlan plan, const PairwiseProblem& problem,
                                  const KernelTraits& traits, std::int64_t budget) {
  constexpr std::int64_t kElementBytes = kTileBuffers * kBytes<double>;
  constexpr std::int64_t kStreamedCopies = 2 * kPanelBuffers + 1;
  const std::int64_t row_bytes = problem.inner_dim() * kBytes<double>;
  std::int64_t spare = budget - kStreamedCopies * row_bytes - kElementBytes -
                       traits.thread_scratch.bytes - kBytes<double>;
  if (spare < 0 || row_bytes > kMaxLineBytes) throw Error(Failure::memory, kRowsDoNotFit);
  plan.resident = plan.left_bytes + plan.right_bytes <= spare / 4 * 3;
  if (plan.resident) spare -= plan.left_bytes + plan.right_bytes;

  const std::int64_t share_bytes = std::min(spare / 3, kMaxShareBytes);
  cut_into_tiles(plan, problem, traits,
                 std::min(1 + share_bytes / kElementBytes, traits.max_elements),
                 1 + share_bytes / (row_bytes * (plan.resident ? 1 : kStreamedCopies)));
  const Tiling& tiling = plan.tiling;
  plan.launch_inner_dim = problem.inner_dim();
  // A kernel may round a tile's rows up to a whole thread block.
  plan.threads =
      std::min({1 + share_bytes / traits.thread_scratch.bytes, traits.thread_scratch.max_threads,
                2 * tiling.tile_rows * tiling.tile_columns});
  plan.partials_bytes =
      kBytes<double> + tiling.tile_rows * row_bytes + plan.threads * traits.thread_scratch.bytes;
  if (plan.resident) return plan;
  plan.left_bytes = kPanelBuffers * tiling.tile_rows * row_bytes;
  plan.right_bytes = kPanelBuffers * tiling.tile_columns * row_bytes;
  return plan;
}

// numerator / denominator, rounded down and clamped to [1, limit].
std::int64_t clamped_quotient(double numerator, std::int64_t denominator, std::int64_t limit) {
  const double quotient = numerator / static_cast<double>(denominator);
  return static_cast<std::int64_t>(std::clamp(quotient, 1.0, static_cast<double>(limit)));
}

}  // namespace

void TilePlan::for_each_tile(const std::function<void(const Tile&)>& visit) const {
  if (!resident || tiling.layout != Layout::packed || tiling.tile_rows < tiling.rows) {
    for (std::int64_t index = 0; index < tiling.count(); ++index) {
      if (const Tile tile = tiling.at(index); tile.shape.size() > 0) visit(tile);
    }
    return;
  }
  for (std::int64_t first = 0; first < tiling.columns;) {
    const auto strip = [&](std::int64_t width) {
      return TileShape{tiling.rows - first, std::min(width, tiling.columns - first), true};
    };
    std::int64_t width = tiling.tile_columns;
    while (first + width < tiling.columns &&
           strip(width + 2 * kBlockEdge).size() <= tiling.tile_rows * tiling.tile_columns) {
      width += 2 * kBlockEdge;
    }
    const Tile tile{{tiling.rows, tiling.columns, true}, strip(width), first, first};
    if (tile.shape.size() > 0) visit(tile);
    first += width;
  }
}

TilePlan make_tile_plan(const PairwiseProblem& problem, const KernelTraits& traits,
                        std::int64_t budget) {
  if (budget < kMinDeviceBytes) {
    throw Error(Failure::memory, "Only " + std::to_string(budget) +
                                     " bytes of GPU memory may be used, and a call needs " +
                                     std::to_string(kMinDeviceBytes) +
                                     ". Raise the option `gpustats.memory`.");
  }
  const std::int64_t real_bytes = dtype_bytes(problem.arithmetic);
  const std::int64_t row_bytes = problem.inner_dim() * real_bytes;
  const std::int64_t max_minor_size =
      std::max(problem.left.minor_size(), problem.right.minor_size());

  TilePlan plan{};
  const bool left_on_host = problem.left.space == MemorySpace::host;
  const bool right_on_host = problem.right.space == MemorySpace::host;
  plan.left_bytes = left_on_host ? problem.left.rows * row_bytes : 0;
  plan.right_bytes =
      right_on_host && !problem.right.same_as(problem.left) ? problem.right.rows * row_bytes : 0;
  if (traits.thread_scratch.bytes > 0)
    return plan_with_thread_scratch(plan, problem, traits, budget);
  // Operands that fit in three quarters of the budget are uploaded once, as tiles first need them,
  // and the tiles get the rest. Others are streamed in panels, which get half of the budget.
  plan.resident = plan.left_bytes + plan.right_bytes <= budget / 4 * 3 &&
                  max_minor_size * real_bytes <= kMaxLineBytes;

  // A kernel computes whole thread blocks, however few of their rows or columns a problem has.
  const std::int64_t min_edge = std::min({problem.left.rows, problem.right.rows, kMinBlockEdge});
  const double launch_terms = traits.launch_terms * static_cast<double>(min_edge) / kMinBlockEdge;
  const std::int64_t tile_budget =
      plan.resident ? budget - plan.left_bytes - plan.right_bytes : budget / 2;
  const std::int64_t elements =
      std::min(tile_budget / (kTileBuffers * kBytes<double> + traits.partials_bytes),
               clamped_quotient(launch_terms, std::min(problem.inner_dim(), kMinLaunchInnerDim),
                                traits.max_elements));
  cut_into_tiles(plan, problem, traits, elements, elements);

  const std::int64_t tile_elements = plan.tiling.tile_rows * plan.tiling.tile_columns;
  plan.partials_bytes = tile_elements * traits.partials_bytes;
  const std::int64_t max_inner_dim =
      clamped_quotient(traits.launch_terms, std::max<std::int64_t>(traits.filling_elements, 1),
                       std::min(problem.inner_dim(), traits.max_inner_dim));
  plan.launch_inner_dim = clamped_quotient(launch_terms, tile_elements, max_inner_dim);
  if (plan.resident) return plan;

  const std::int64_t left_column_bytes = kPanelBuffers * plan.tiling.tile_rows * real_bytes;
  const std::int64_t right_column_bytes = kPanelBuffers * plan.tiling.tile_columns * real_bytes;
  plan.launch_inner_dim = std::min({plan.launch_inner_dim, kMaxLineBytes / real_bytes,
                                    budget / 2 / (left_column_bytes + right_column_bytes)});
  plan.left_bytes = left_on_host ? left_column_bytes * plan.launch_inner_dim : 0;
  plan.right_bytes = right_on_host ? right_column_bytes * plan.launch_inner_dim : 0;
  return plan;
}

}  // namespace gpustats
