#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "distance/job.h"
#include "knn/prefilter_bound.h"

// Cells: a partition of the references and the queries by their nearest centre, with a lower bound
// on the distances between any two cells. The prefilter skips a cell that is beyond a query's
// radius. docs/dev/knn.md proves the bound.

namespace gpustats {

// The rows of one operand, by cell. Within a cell, references are in a scrambled order.
struct CellMembers {
  const std::int32_t* rows;
  const std::int32_t* starts;  // of each cell in `rows`, and then the end

  [[nodiscard]] Range of(std::int64_t cell) const {
    return {starts[cell], starts[cell + 1] - starts[cell]};
  }
};

struct Cells {
  std::int64_t count;
  CellMembers references;
  CellMembers queries;
  // A row for each cell of queries, and a column for each cell of references. No two of their rows
  // are nearer than this, by the Euclidean distance after the metric's prefilter_scale(). It is
  // negative for cells that overlap, and -Inf on the diagonal alone.
  const double* gaps;
  // For the gaps of single queries, where there are several cells. With d the centre of the
  // references less that of the queries, each of those references has a point v with v . d >= the
  // floor.
  const double* floors;  // laid out as the gaps
  const float* centres;  // points of `frame`, stored by column
  PrefilterFrame frame;

  [[nodiscard]] const double* gaps_from(std::int64_t query_cell) const {
    return gaps + query_cell * count;
  }
};

// Smaller cells let the CPU skip more pairs, but take longer to find.
constexpr std::int64_t kCpuCellSize = 512;
// With the padding of PaddedMembers, positions must still fit in 32 bits.
constexpr std::int64_t kMaxPrefilterRows = 2000 * kMiB;

// CellMembers with each cell padded to whole units of the same number of positions.
struct PaddedMembers {
  PaddedMembers(const CellMembers& members, std::int64_t cells, std::int64_t unit)
      : first_units(cells + 1) {
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      first_units[cell + 1] = first_units[cell] + ceil_div(members.of(cell).count, unit);
    }
    rows.assign(first_units.back() * unit, -1);
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      const Range own = members.of(cell);
      std::copy_n(members.rows + own.first, own.count, rows.begin() + first_units[cell] * unit);
    }
  }

  [[nodiscard]] Range units_of(std::int64_t cell) const {
    return {first_units[cell], first_units[cell + 1] - first_units[cell]};
  }

  std::vector<std::int64_t> first_units;  // of each cell, and then the end
  std::vector<std::int32_t> rows;         // at each position, or -1 in the padding
};

// Whether a gap is wider than a `radius`, which is a squared distance in a frame of this `scale`.
GPUSTATS_INLINE bool is_beyond(double gap, double scale, double radius) {
  return gap > 0 && gap * scale * (gap * scale) > radius;
}

// Finds the cells of a job's operands. That is done on the CPU, whichever device then searches.
class OwnedCells {
 public:
  // Aims at cells of `cell_size` rows. There is a single cell if the operands are sparse or on a
  // GPU, or if few cells could be skipped.
  OwnedCells(const DistanceJob& job, std::int64_t cell_size, const CallContext& call);

  [[nodiscard]] Cells get() const;

  struct Members {
    std::vector<std::int32_t> rows;
    std::vector<std::int32_t> starts;
  };

 private:
  Members references_;
  Members queries_;
  std::vector<double> gaps_;
  std::vector<double> floors_;
  std::vector<float> centres_;
  std::vector<double> frame_centre_;
  PrefilterFrame frame_{};
};

}  // namespace gpustats
