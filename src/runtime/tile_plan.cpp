#include "runtime/tile_plan.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/error.h"
#include "base/numeric.h"

namespace gpustats {
namespace {

// Kernels work on blocks of this many rows and columns, or of twice or half as many.
constexpr std::int64_t kBlockEdge = 64;
constexpr std::int64_t kMinBlockEdge = kBlockEdge / 2;
// On a slow device, tiles shrink before launches get so shallow that the carry is their cost.
constexpr std::int64_t kMinLaunchInnerDim = 256;
// Within CUDA's limit on a grid's second dimension.
constexpr std::int64_t kMaxTileColumns = kMiB;
// The most for the workers, and for the rows of a tile, of an operation that has those.
constexpr std::int64_t kMaxPartialsShare = 2048 * kMiB;

// At most `most`: the whole extent, or else whole blocks if there is room for one.
std::int64_t tile_extent(std::int64_t extent, std::int64_t most) {
  if (extent <= most) return extent;
  const std::int64_t edge = most < 4 * kBlockEdge ? kBlockEdge : 2 * kBlockEdge;
  return most < edge ? most : most / edge * edge;
}

// Tiles of at most `elements` and of no edge over `longest`, as tall as a width of `columns`
// allows.
Tiling make_tiling(const PairwiseProblem& job, std::int64_t elements, std::int64_t columns,
                   std::int64_t longest) {
  const std::int64_t rows =
      tile_extent(job.left.rows, std::min(elements / std::min(columns, job.right.rows), longest));
  const std::int64_t widest =
      job.layout == Layout::dense ? std::min(kMaxTileColumns, longest) : rows;
  return {job.left.rows, job.right.rows, job.layout, rows,
          tile_extent(job.right.rows, std::min(elements / rows, widest))};
}

// A strip of full height is one run of the result; a square needs the fewest streamed bytes.
void cut_into_tiles(TilePlan& plan, const PairwiseProblem& job, const KernelTraits& traits,
                    std::int64_t elements, std::int64_t longest) {
  const auto edge = static_cast<std::int64_t>(std::sqrt(static_cast<double>(elements)));
  plan.tiling = make_tiling(job, elements,
                            plan.resident ? std::min(traits.strip_columns, edge) : edge, longest);
  plan.tile_bytes = plan.tiling.tile_rows * plan.tiling.tile_columns * kBytes<double>;
  plan.tile_buffers = std::min(kTileBuffers, plan.tiling.count());
}

// `plan` has the bytes of the whole operands. Beyond one of each, rows, cells and workers get a
// third of what is spare.
TilePlan plan_with_thread_scratch(TilePlan plan, const PairwiseProblem& job,
                                  const KernelTraits& traits, std::int64_t budget) {
  constexpr std::int64_t kElementBytes = kTileBuffers * kBytes<double>;
  constexpr std::int64_t kStreamedCopies = 2 * kPanelBuffers + 1;
  const std::int64_t row_bytes = job.inner_dim() * kBytes<double>;
  std::int64_t spare = budget - kStreamedCopies * row_bytes - kElementBytes -
                       traits.thread_scratch.bytes - kBytes<double>;
  if (spare < 0 || row_bytes > kMaxLineBytes) throw Error(Failure::memory, kRowsDoNotFit);
  plan.resident = plan.left_bytes + plan.right_bytes <= spare / 4 * 3;
  if (plan.resident) spare -= plan.left_bytes + plan.right_bytes;

  const std::int64_t part = std::min(spare / 3, kMaxPartialsShare);
  cut_into_tiles(plan, job, traits, std::min(1 + part / kElementBytes, traits.max_elements),
                 1 + part / (row_bytes * (plan.resident ? 1 : kStreamedCopies)));
  const Tiling& tiling = plan.tiling;
  plan.launch_inner_dim = job.inner_dim();
  // A kernel may round a tile's rows up to a whole block.
  plan.threads =
      std::min({1 + part / traits.thread_scratch.bytes, traits.thread_scratch.max_threads,
                2 * tiling.tile_rows * tiling.tile_columns});
  plan.partials_bytes =
      kBytes<double> + tiling.tile_rows * row_bytes + plan.threads * traits.thread_scratch.bytes;
  if (plan.resident) return plan;
  plan.left_bytes = kPanelBuffers * tiling.tile_rows * row_bytes;
  plan.right_bytes = kPanelBuffers * tiling.tile_columns * row_bytes;
  return plan;
}

// numerator / denominator, rounded down into [1, most].
std::int64_t share(double numerator, std::int64_t denominator, std::int64_t most) {
  const double quotient = numerator / static_cast<double>(denominator);
  return static_cast<std::int64_t>(std::clamp(quotient, 1.0, static_cast<double>(most)));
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

TilePlan make_tile_plan(const PairwiseProblem& job, const KernelTraits& traits,
                        std::int64_t budget) {
  if (budget < kMinDeviceBytes) {
    throw Error(Failure::memory, "Only " + std::to_string(budget) +
                                     " bytes of GPU memory may be used, and a call needs " +
                                     std::to_string(kMinDeviceBytes) +
                                     ". Raise the option `gpustats.memory`.");
  }
  const std::int64_t real_bytes = dtype_bytes(job.arithmetic);
  const std::int64_t row_bytes = job.inner_dim() * real_bytes;
  const std::int64_t max_minor_size = std::max(job.left.minor_size(), job.right.minor_size());

  TilePlan plan{};
  const bool left_on_host = job.left.space == MemorySpace::host;
  const bool right_on_host = job.right.space == MemorySpace::host;
  plan.left_bytes = left_on_host ? job.left.rows * row_bytes : 0;
  plan.right_bytes = right_on_host && !job.right.same_as(job.left) ? job.right.rows * row_bytes : 0;
  if (traits.thread_scratch.bytes > 0) return plan_with_thread_scratch(plan, job, traits, budget);
  plan.resident = plan.left_bytes + plan.right_bytes <= budget / 4 * 3 &&
                  max_minor_size * real_bytes <= kMaxLineBytes;

  // A kernel computes whole blocks, however few of their rows or columns a job has.
  const std::int64_t thinnest = std::min({job.left.rows, job.right.rows, kMinBlockEdge});
  const double launch_terms = traits.launch_terms * static_cast<double>(thinnest) / kMinBlockEdge;
  const std::int64_t tile_budget =
      plan.resident ? budget - plan.left_bytes - plan.right_bytes : budget / 2;
  const std::int64_t elements = std::min(
      tile_budget / (kTileBuffers * kBytes<double> + traits.partials_bytes),
      share(launch_terms, std::min(job.inner_dim(), kMinLaunchInnerDim), traits.max_elements));
  cut_into_tiles(plan, job, traits, elements, elements);

  const std::int64_t tile_elements = plan.tiling.tile_rows * plan.tiling.tile_columns;
  plan.partials_bytes = tile_elements * traits.partials_bytes;
  const std::int64_t max_inner_dim =
      share(traits.launch_terms, std::max<std::int64_t>(traits.filling_elements, 1),
            std::min(job.inner_dim(), traits.max_inner_dim));
  plan.launch_inner_dim = share(launch_terms, tile_elements, max_inner_dim);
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
