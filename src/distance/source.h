#pragma once

#include <cstdint>
#include <vector>

#include "base/tile.h"
#include "distance/job.h"
#include "runtime/callback.h"

// Where an analysis gets the distances between its points. It sees them through for_each_tile(), in
// distance/cpu/for_each_tile.h or distance/cuda/for_each_tile.h, and need not know the kind.
namespace gpustats {

struct DistanceSource {
  enum class Kind : std::int64_t { points, dist, file };
  // Writes these columns of the lower triangle, packed as in R's `dist`. It is called on the
  // calling thread only, and so may call R.
  using ReadColumns = Callback<const Range&, double*>;

  Kind kind;
  std::int64_t points;
  // Each kind has one of these.
  DistanceJob job;
  MatrixView dist;
  ReadColumns read_columns;

  // The job's layout is packed.
  static DistanceSource from_points(const DistanceJob& distances) {
    return {Kind::points, distances.problem.left.rows, distances, {}, {}};
  }
  // `packed` is R's `dist`, of doubles or integers, as one column in host memory.
  static DistanceSource from_dist(std::int64_t count, const MatrixView& packed) {
    return {Kind::dist, count, {}, packed, {}};
  }
  static DistanceSource from_file(std::int64_t count, const ReadColumns& read) {
    return {Kind::file, count, {}, {}, read};
  }

  [[nodiscard]] TileShape shape() const { return {points, points, true}; }

  // Cuts columns of the triangle into tiles of full height, which are contiguous in a `dist`. Each
  // has at most `max_size` distances, or else one column.
  [[nodiscard]] std::vector<Tile> strips(Range columns, std::int64_t max_size) const {
    std::vector<Tile> tiles;
    for (std::int64_t column = columns.first; column < columns.end(); ++column) {
      if (tiles.empty() || tiles.back().shape.size() + points - column - 1 > max_size) {
        tiles.push_back({shape(), {points - column, 0, true}, column, column});
      }
      ++tiles.back().shape.columns;
    }
    return tiles;
  }

  // The distances of a strip of a `dist` or a file, as one column. Those of a file go to `buffer`.
  MatrixView read(const Tile& strip, std::vector<double>& buffer) const {
    const std::int64_t size = strip.shape.size();
    if (kind == Kind::dist) return dist.block({strip.destination(0), size}, {0, 1});
    buffer.resize(size);
    read_columns(strip.columns(), buffer.data());
    return host_matrix(buffer.data(), size, 1);
  }
};
static_assert(has_abi_size<DistanceSource>(224));

}  // namespace gpustats
