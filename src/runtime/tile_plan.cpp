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
constexpr std::int64_t kLeastBlockEdge = kBlockEdge / 2;
// On a slow device, tiles shrink before launches get so shallow that the carry is their cost.
constexpr std::int64_t kShallowestLaunch = 256;
// Within CUDA's limit on a grid's second dimension.
constexpr std::int64_t kMostTileColumns = kMiB;
// The most for the workers, and for the rows of a tile, of an operation that has those.
constexpr std::int64_t kMostCarryPart = 2048 * kMiB;

// At most `most`: the whole extent, or else whole blocks if there is room for one.
std::int64_t tile_extent(std::int64_t extent, std::int64_t most) {
  if (extent <= most) return extent;
  const std::int64_t edge = most < 4 * kBlockEdge ? kBlockEdge : 2 * kBlockEdge;
  return most < edge ? most : most / edge * edge;
}

// Tiles of at most `cells` and of no edge over `longest`, as tall as a width of `columns` allows.
Tiling make_tiling(const Pairing& job, std::int64_t cells, std::int64_t columns,
                   std::int64_t longest) {
  const std::int64_t rows =
      tile_extent(job.left.rows, std::min(cells / std::min(columns, job.right.rows), longest));
  const std::int64_t widest =
      job.layout == Layout::dense ? std::min(kMostTileColumns, longest) : rows;
  return {job.left.rows, job.right.rows, job.layout, rows,
          tile_extent(job.right.rows, std::min(cells / rows, widest))};
}

// A strip of full height is one run of the result; a square needs the fewest streamed bytes.
void cut_into_tiles(Plan& plan, const Pairing& job, const Demand& demand, std::int64_t cells,
                    std::int64_t longest) {
  const auto edge = static_cast<std::int64_t>(std::sqrt(static_cast<double>(cells)));
  plan.tiling =
      make_tiling(job, cells, plan.resident ? std::min(demand.strip_columns, edge) : edge, longest);
  plan.tile_bytes = plan.tiling.tile_rows * plan.tiling.tile_columns * kBytes<double>;
  plan.tile_buffers = std::min(kTileBuffers, plan.tiling.count());
}

// `plan` has the bytes of the whole operands. Beyond one of each, rows, cells and workers get a
// third of what is spare.
Plan plan_for_workers(Plan plan, const Pairing& job, const Demand& demand, std::int64_t budget) {
  constexpr std::int64_t kCellBytes = kTileBuffers * kBytes<double>;
  constexpr std::int64_t kStreamedCopies = 2 * kPanelBuffers + 1;
  const std::int64_t row_bytes = job.depth() * kBytes<double>;
  std::int64_t spare =
      budget - kStreamedCopies * row_bytes - kCellBytes - demand.workers.bytes - kBytes<double>;
  if (spare < 0 || row_bytes > kMostLineBytes) throw Error(Failure::memory, kRowsDoNotFit);
  plan.resident = plan.left_bytes + plan.right_bytes <= spare / 4 * 3;
  if (plan.resident) spare -= plan.left_bytes + plan.right_bytes;

  const std::int64_t part = std::min(spare / 3, kMostCarryPart);
  cut_into_tiles(plan, job, demand, std::min(1 + part / kCellBytes, demand.most_cells),
                 1 + part / (row_bytes * (plan.resident ? 1 : kStreamedCopies)));
  const Tiling& tiling = plan.tiling;
  plan.launch_depth = job.depth();
  // A kernel may round a tile's rows up to a whole block.
  plan.workers = std::min({1 + part / demand.workers.bytes, demand.workers.most,
                           2 * tiling.tile_rows * tiling.tile_columns});
  plan.carry_bytes =
      kBytes<double> + tiling.tile_rows * row_bytes + plan.workers * demand.workers.bytes;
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

void Plan::for_each_tile(const std::function<void(const Tile&)>& visit) const {
  if (!resident || tiling.layout != Layout::packed || tiling.tile_rows < tiling.rows) {
    for (std::int64_t index = 0; index < tiling.count(); ++index) {
      if (const Tile tile = tiling.at(index); tile.cells.size() > 0) visit(tile);
    }
    return;
  }
  for (std::int64_t first = 0; first < tiling.columns;) {
    const auto strip = [&](std::int64_t width) {
      return Cells{tiling.rows - first, std::min(width, tiling.columns - first), true};
    };
    std::int64_t width = tiling.tile_columns;
    while (first + width < tiling.columns &&
           strip(width + 2 * kBlockEdge).size() <= tiling.tile_rows * tiling.tile_columns) {
      width += 2 * kBlockEdge;
    }
    const Tile tile{{tiling.rows, tiling.columns, true}, strip(width), first, first};
    if (tile.cells.size() > 0) visit(tile);
    first += width;
  }
}

Plan make_plan(const Pairing& job, const Demand& demand, std::int64_t budget) {
  if (budget < kLeastDeviceBytes) {
    throw Error(Failure::memory, "Only " + std::to_string(budget) +
                                     " bytes of GPU memory may be used, and a call needs " +
                                     std::to_string(kLeastDeviceBytes) +
                                     ". Raise the option `gpustats.memory`.");
  }
  const std::int64_t real_bytes = element_bytes(job.arithmetic);
  const std::int64_t row_bytes = job.depth() * real_bytes;
  const std::int64_t longest_line = std::max(job.left.line_length(), job.right.line_length());

  Plan plan{};
  const bool left_on_host = job.left.place == Place::host;
  const bool right_on_host = job.right.place == Place::host;
  plan.left_bytes = left_on_host ? job.left.rows * row_bytes : 0;
  plan.right_bytes = right_on_host && !job.right.same_as(job.left) ? job.right.rows * row_bytes : 0;
  if (demand.workers.bytes > 0) return plan_for_workers(plan, job, demand, budget);
  plan.resident = plan.left_bytes + plan.right_bytes <= budget / 4 * 3 &&
                  longest_line * real_bytes <= kMostLineBytes;

  // A kernel computes whole blocks, however few of their rows or columns a job has.
  const std::int64_t thinnest = std::min({job.left.rows, job.right.rows, kLeastBlockEdge});
  const double launch_terms = demand.launch_terms * static_cast<double>(thinnest) / kLeastBlockEdge;
  const std::int64_t tile_budget =
      plan.resident ? budget - plan.left_bytes - plan.right_bytes : budget / 2;
  const std::int64_t cells =
      std::min(tile_budget / (kTileBuffers * kBytes<double> + demand.carry_bytes),
               share(launch_terms, std::min(job.depth(), kShallowestLaunch), demand.most_cells));
  cut_into_tiles(plan, job, demand, cells, cells);

  const std::int64_t tile_cells = plan.tiling.tile_rows * plan.tiling.tile_columns;
  plan.carry_bytes = tile_cells * demand.carry_bytes;
  const std::int64_t deepest =
      share(demand.launch_terms, std::max<std::int64_t>(demand.filling_cells, 1),
            std::min(job.depth(), demand.most_depth));
  plan.launch_depth = share(launch_terms, tile_cells, deepest);
  if (plan.resident) return plan;

  const std::int64_t left_column_bytes = kPanelBuffers * plan.tiling.tile_rows * real_bytes;
  const std::int64_t right_column_bytes = kPanelBuffers * plan.tiling.tile_columns * real_bytes;
  plan.launch_depth = std::min({plan.launch_depth, kMostLineBytes / real_bytes,
                                budget / 2 / (left_column_bytes + right_column_bytes)});
  plan.left_bytes = left_on_host ? left_column_bytes * plan.launch_depth : 0;
  plan.right_bytes = right_on_host ? right_column_bytes * plan.launch_depth : 0;
  return plan;
}

}  // namespace gpustats
