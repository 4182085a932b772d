#pragma once

#include <cmath>
#include <cstdint>

#include "knn/cuda/prefilter_kernels.h"

// The functors that decide which tiles of references each block of queries searches, and in what
// order.

namespace gpustats::cuda {

// One cell of references, in the order in which a cell of queries searches them: by their gaps. A
// tile's rank is its place in that order.
struct ScheduledCell {
  double gap;
  std::int32_t end_rank;
  std::int32_t end_tile;
  std::int64_t cell;
};

struct Schedules {
  const ScheduledCell* entries;  // `cells` of them for each cell of queries
  std::int32_t cells;
  const std::int32_t* cell_of_block;
  bool is_narrowed;  // whether there are `cells` entries for each block instead

  // The number of a block's first entries for which `is_early` holds, as it must for no later one.
  template <class IsEarly>
  [[nodiscard]] GPUSTATS_INLINE std::int32_t count_early(std::int64_t block,
                                                         IsEarly is_early) const {
    std::int32_t low = 0;
    for (std::int32_t high = cells; low < high;) {
      const std::int32_t middle = (low + high) / 2;
      if (is_early(of(block)[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
  [[nodiscard]] GPUSTATS_INLINE const ScheduledCell* of(std::int64_t block) const {
    return entries + (is_narrowed ? block : cell_of_block[block]) * cells;
  }
};

// Sets Round::counts for each block, and counts the blocks that have a tile.
struct CountTiles {
  Schedules schedules;
  const double* radii;
  double scale;
  Round round;
  std::uint32_t* busy_blocks;

  GPUSTATS_INLINE void operator()(std::int64_t block) const {
    double radius = -1;
    GPUSTATS_OVERLAP_LOADS
    for (int i = 0; i < kBlockQueries; ++i)
      radius = larger(radius, radii[block * kBlockQueries + i]);
    const std::int32_t within = schedules.count_early(block, [&](const ScheduledCell& cell) {
      return radius >= 0 && !is_beyond(cell.gap, scale, radius);
    });
    const std::int64_t end = within == 0 ? 0 : schedules.of(block)[within - 1].end_rank;
    const std::int64_t count = smaller(end - round.ranks.first, round.ranks.count);
    round.counts[block] = count > 0 ? static_cast<std::int32_t>(count) : 0;
    if (count > 0) fetch_and_increment(busy_blocks);
  }
};

// Sets each element of Round::tiles.
struct ListTiles {
  Schedules schedules;
  Round round;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t block = index / round.ranks.count;
    if (index % round.ranks.count >= round.counts[block]) return;
    const auto rank = static_cast<std::int32_t>(round.ranks.first + index % round.ranks.count);
    const ScheduledCell& cell = schedules.of(block)[schedules.count_early(
        block, [&](const ScheduledCell& one) { return one.end_rank <= rank; })];
    round.tiles[index] = cell.end_tile - (cell.end_rank - rank);
  }
};

// Copies each block's schedule to `narrowed`, with the number of each cell's tiles in place of its
// end_rank. That is 0 for a cell that has not been begun, and is beyond the radius of every query
// by that query's own gap, which is wider than its cell's.
template <class Metric>
struct NarrowSchedules {
  Search search;
  Schedules schedules;
  Cells cells;  // with its floors, centres and frame on the device
  std::int64_t first_block;
  std::int64_t seen;  // the ranks that have been searched
  ScheduledCell* narrowed;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t block = first_block + index / cells.count;
    const std::int64_t place = index % cells.count;
    ScheduledCell entry = schedules.of(block)[place];
    const std::int32_t first_rank = place == 0 ? 0 : schedules.of(block)[place - 1].end_rank;
    bool is_needed = first_rank < seen;
    for (int i = 0; i < kBlockQueries && !is_needed; i += kTogether) {
      is_needed = any_needs(block * kBlockQueries + i, schedules.cell_of_block[block], entry);
    }
    entry.end_rank = is_needed ? entry.end_rank - first_rank : 0;
    narrowed[block * cells.count + place] = entry;
  }

 private:
  // So many queries share each read of a centre.
  static constexpr int kTogether = 8;

  [[nodiscard]] GPUSTATS_INLINE bool any_needs(std::int64_t first, std::int64_t own,
                                               const ScheduledCell& entry) const {
    const double* radii = search.states.radii + first;
    const auto needs = [&](int i, double gap) {
      return radii[i] >= 0 && !is_beyond(gap, search.frame.scale, radii[i]);
    };
    bool is_needed = false;
    for (int i = 0; i < kTogether; ++i) is_needed = is_needed || needs(i, entry.gap);
    if (!is_needed) return false;

    const PrefilterFrame& frame = cells.frame;
    const std::int64_t length = frame.columns + Metric::kRowNorms;
    const double* rows[kTogether];
    double scales[kTogether];
    for (int i = 0; i < kTogether; ++i) {
      rows[i] = search.queries.rows + larger(search.queries.row_at[first + i], 0) * length;
      scales[i] = Metric::prefilter_scale(rows[i][length - 1], frame.columns);
    }
    double projections[kTogether] = {};
    double squares = 0;
    for (std::int64_t k = 0; k < frame.columns; ++k) {
      const float* column = cells.centres + k * cells.count;
      const double step = static_cast<double>(column[entry.cell]) - column[own];
      squares += step * step;
      for (int i = 0; i < kTogether; ++i)
        projections[i] += (rows[i][k] * scales[i] - frame.centre[k]) * step;
    }
    const double floor = cells.floors[own * cells.count + entry.cell] / frame.scale;
    is_needed = !(squares > 0);
    for (int i = 0; i < kTogether; ++i) {
      // A projection that is not finite comes of a value that is not, and bounds nothing.
      const bool is_finite = magnitude(projections[i]) < kInfinity;
      is_needed =
          is_needed || needs(i, is_finite ? (floor - projections[i]) / std::sqrt(squares) : 0);
    }
    return is_needed;
  }
};

// Turns the numbers of tiles that NarrowSchedules has written into ranks, for each block.
struct RankSchedules {
  ScheduledCell* narrowed;
  std::int64_t cells;

  GPUSTATS_INLINE void operator()(std::int64_t block) const {
    std::int32_t rank = 0;
    for (std::int64_t i = block * cells; i < (block + 1) * cells; ++i) {
      rank = narrowed[i].end_rank += rank;
    }
  }
};

}  // namespace gpustats::cuda
