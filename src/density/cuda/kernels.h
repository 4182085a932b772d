#pragma once

#include <cstdint>

#include "density/job.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/offset_buffer.h"

// The functors of DBSCAN and HDBSCAN.
namespace gpustats::cuda {

// Divides the pairs of a tile among a functor's indices, of which there are under 2^32. Each
// index takes kColumns neighbouring pairs of one row, whose loads then overlap.
struct TilePairs {
  static constexpr int kColumns = 8;
  Tile tile;
  const double* values;

  [[nodiscard]] std::int64_t indices() const {
    return tile.shape.rows * ceil_div(tile.shape.columns, kColumns);
  }

  // Calls `visit(i, j, distance)` for each of the index's pairs, as indices of the whole matrix.
  template <class Visit>
  GPUSTATS_INLINE void for_each(std::int64_t index, Visit visit) const {
    const auto rows = static_cast<std::uint32_t>(tile.shape.rows);
    const std::int64_t i = static_cast<std::uint32_t>(index) % rows;
    const std::int64_t first = std::int64_t{static_cast<std::uint32_t>(index) / rows} * kColumns;
    const std::int64_t end =
        tile.shape.packed ? smaller(i, tile.shape.columns) : tile.shape.columns;
    double distances[kColumns];
    std::int64_t offset = tile.shape.offset(i, first);
    GPUSTATS_OVERLAP_LOADS
    for (int k = 0; k < kColumns; ++k) {
      distances[k] = first + k < end ? values[offset] : 0;
      offset += tile.shape.rows - tile.shape.top(first + k + 1);
    }
    GPUSTATS_OVERLAP_LOADS
    for (int k = 0; k < kColumns; ++k) {
      if (first + k < end) visit(tile.first_row + i, tile.first_column + first + k, distances[k]);
    }
  }
};

// Appends the pairs within a radius to a list, from those of the indices from `first_index` on.
struct SelectWithinRadius {
  TilePairs pairs;
  std::int64_t first_index;
  double radius;
  OffsetList list;
  std::uint32_t* faulty_point;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    pairs.for_each(first_index + index, [&](std::int64_t i, std::int64_t j, double distance) {
      if (distance > radius) return;
      if (is_number(distance)) {
        list.append(j * pairs.tile.whole.rows + i);
      } else {
        *faulty_point = static_cast<std::uint32_t>(j + 1);
      }
    });
  }
};

// The state of a LightestEdgesJob. No atomic operation takes both halves of an EdgeKey, so a tile
// takes two launches: LowerWeights, and then LowerEnds.
struct EdgeSearch {
  ReachabilityGraph graph;
  EdgeKey* lightest;
  std::uint32_t* faulty_point;
  // The number of the last tile that had an edge as light as the lightest of its component.
  std::uint32_t* last_useful_tile;

  // Calls `visit(the lightest so far, edge)` for each end of an edge between two components.
  template <class Visit>
  GPUSTATS_INLINE void for_each_end(std::int64_t i, std::int64_t j, double distance,
                                    Visit visit) const {
    const std::int32_t first = graph.components[i];
    const std::int32_t second = graph.components[j];
    if (first == second) return;
    const EdgeKey edge = graph.edge(i, j, distance);
    visit(lightest[first], edge);
    visit(lightest[second], edge);
  }
};

// Lowers each component's weight to the least in the tile. Where the weight falls, the ends are
// reset to kNone.
struct LowerWeights {
  TilePairs pairs;
  std::uint32_t tile_number;
  EdgeSearch search;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    pairs.for_each(index, [&](std::int64_t i, std::int64_t j, double distance) {
      if (ReachabilityGraph::is_faulty(distance))
        *search.faulty_point = static_cast<std::uint32_t>(j + 1);
      search.for_each_end(i, j, distance, [&](EdgeKey& lightest, const EdgeKey& edge) {
        // A weight that is read while another index lowers it is too high, which does no harm.
        const std::uint64_t known = lightest.weight;
        if (edge.weight > known) return;
        if (*search.last_useful_tile != tile_number) *search.last_useful_tile = tile_number;
        if (edge.weight < known && edge.weight < fetch_and_lower(&lightest.weight, edge.weight))
          lightest.ends = EdgeKey::kNone;
      });
    });
  }
};

// Lowers each component's ends to the first among the tile's edges that have its weight. Most tiles
// have none, and are not read again.
struct LowerEnds {
  TilePairs pairs;
  std::uint32_t tile_number;
  EdgeSearch search;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    if (*search.last_useful_tile != tile_number) return;
    pairs.for_each(index, [&](std::int64_t i, std::int64_t j, double distance) {
      search.for_each_end(i, j, distance, [](EdgeKey& lightest, const EdgeKey& edge) {
        if (edge.before(lightest)) fetch_and_lower(&lightest.ends, edge.ends);
      });
    });
  }
};

}  // namespace gpustats::cuda
