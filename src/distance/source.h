#pragma once

#include <cstdint>
#include <vector>

#include "base/tile.h"
#include "distance/job.h"
#include "runtime/callback.h"

// DistanceSource says where an analysis gets the distances between its points: computed from the
// points, held in an R `dist`, or read from a file. The analysis takes them from for_each_tile(),
// in distance/cpu/for_each_tile.h or distance/cuda/for_each_tile.h, and need not know the kind.
namespace gpustats {

struct DistanceSource {
  enum class Kind : std::int64_t { points, dist, file };
  // Writes a range of the lower triangle's columns to a buffer, packed as in R's `dist`. It runs on
  // the calling thread only, and so may call R.
  using ReadColumns = Callback<const Range&, double*>;

  Kind kind;
  std::int64_t points;
  // Only one of these is set, for Kind::points, Kind::dist and Kind::file in that order.
  DistanceJob job;
  MatrixView dist;
  ReadColumns read_columns;

  // `distances` must have Layout::packed. Run the analysis inside run_with_source(), which decides
  // that job's arithmetic.
  static DistanceSource from_points(const DistanceJob& distances) {
    return {Kind::points, distances.problem.left.rows, distances, {}, {}};
  }
  // `packed` is R's `dist` as one column: of doubles or integers in host memory, or of doubles in
  // the memory of the GPU that is to read it.
  static DistanceSource from_dist(std::int64_t count, const MatrixView& packed) {
    return {Kind::dist, count, {}, packed, {}};
  }
  static DistanceSource from_file(std::int64_t count, const ReadColumns& read) {
    return {Kind::file, count, {}, {}, read};
  }

  [[nodiscard]] TileShape shape() const { return {points, points, true}; }

  // Cuts a range of the triangle's columns into strips: tiles of full height, which are contiguous
  // in a `dist`. A strip has at most `max_size` distances, unless it is a single column.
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

  // A strip's distances as a one-column matrix, for Kind::dist or Kind::file. The view is of the
  // `dist` itself, or of `buffer`, into which a file is read.
  MatrixView read(const Tile& strip, std::vector<double>& buffer) const {
    const std::int64_t size = strip.shape.size();
    if (kind == Kind::dist) return dist.block({strip.destination(0), size}, {0, 1});
    buffer.resize(size);
    read_columns(strip.columns(), buffer.data());
    return host_matrix(buffer.data(), size, 1);
  }
};
static_assert(has_abi_size<DistanceSource>(272));

// Writes all the distances to device memory, packed as in R's `dist`.
struct KeepDistancesJob {
  static constexpr const char* kName = "keep_distances";
  static constexpr RunsOn kRunsOn = RunsOn::gpu;
  DistanceSource distances;
  double* packed;
};
static_assert(has_abi_size<KeepDistancesJob>(280));

}  // namespace gpustats
