#include "knn/cells.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "knn/cpu/centres.h"

namespace gpustats {
namespace {

// The gaps take memory and time that grow with the square of this.
constexpr std::int64_t kMaxCells = 2048;
constexpr std::int64_t kMinCells = 4;
constexpr std::int64_t kRowsPerCheckpoint = kMiB;

// Sorts the rows by cell. Those of a cell come in the order 0, step, 2 step, ..., modulo `rows`. If
// `cell_of` is empty there is one cell.
OwnedCells::Members sort_by_cell(const std::vector<std::int32_t>& cell_of, std::int64_t cells,
                                 std::int64_t rows, std::int64_t step, TaskGroup& tasks) {
  OwnedCells::Members members{std::vector<std::int32_t>(rows),
                              std::vector<std::int32_t>(cells + 1)};
  for (const std::int32_t cell : cell_of) ++members.starts[cell + 1];
  std::partial_sum(members.starts.begin(), members.starts.end(), members.starts.begin());
  members.starts.back() = static_cast<std::int32_t>(rows);
  std::vector<std::int32_t> next = members.starts;
  for (std::int64_t i = 0, row = 0; i < rows; ++i) {
    members.rows[cell_of.empty() ? i : next[cell_of[row]]++] = static_cast<std::int32_t>(row);
    row += row + step < rows ? step : step - rows;
    if (i % kRowsPerCheckpoint == 0) tasks.checkpoint();
  }
  return members;
}

CellMembers view_of(const OwnedCells::Members& members) {
  return {members.rows.data(), members.starts.data()};
}

// An operand's cells, and how far each reaches toward each centre. For the cell of centre a, and
// another centre c, the extent is at least the largest score with c less that with a.
struct SortedOperand {
  SortedOperand(const MatrixView& x, const cpu::Centres& centres, TaskGroup& tasks)
      : members(sort_by_cell(centres.assign(x, tasks), centres.count(), x.rows, golden_step(x.rows),
                             tasks)),
        lines(centres.lines()) {
    cpu::PanelLine lowest{};
    std::fill_n(lowest.values, cpu::kPanelPoints, std::numeric_limits<float>::lowest());
    extents.assign(centres.count() * lines, lowest);
    tasks.run(centres.count(), [&](std::int64_t cell, int /*thread*/) {
      const Range own = view_of(members).of(cell);
      centres.for_each_row(
          x, members.rows.data() + own.first, own.count, tasks,
          [&](std::int64_t /*i*/, const PointBound& bound, const cpu::PanelLine* scores) {
            centres.kernels().raise(&extents[cell * lines], scores, lines,
                                    3 * bound.slack - cpu::score_at(scores, cell));
          });
    });
  }

  [[nodiscard]] double extent(std::int64_t cell, std::int64_t toward) const {
    return cpu::score_at(&extents[cell * lines], toward);
  }

  OwnedCells::Members members;
  std::int64_t lines;
  std::vector<cpu::PanelLine> extents;
};

// The gap between two cells is that between their projections on the line through their centres.
std::vector<double> find_gaps(const cpu::Centres& centres, const SortedOperand& references,
                              const SortedOperand& queries, double scale, TaskGroup& tasks) {
  const std::int64_t count = centres.count();
  std::vector<double> gaps(count * count);
  tasks.run(count, [&](std::int64_t own, int /*thread*/) {
    const std::vector<double> distances = centres.distances_from(own);
    for (std::int64_t other = 0; other < count; ++other) {
      const double overlap = queries.extent(own, other) + references.extent(other, own) +
                             3 * (centres.slack(own) + centres.slack(other));
      const double gap = -overlap / distances[other] / scale;
      const bool is_known = distances[other] > 0 && gap > -kInfinity;
      gaps[own * count + other] = is_known ? gap : std::numeric_limits<double>::lowest();
    }
    gaps[own * count + own] = -kInfinity;
  });
  return gaps;
}

}  // namespace

OwnedCells::OwnedCells(const DistanceJob& job, std::int64_t cell_size, const CallContext& call) {
  const auto& [left, right, layout, arithmetic] = job.problem;
  const auto is_readable = [](const MatrixView& x) {
    return x.space == MemorySpace::host && !x.is_sparse();
  };
  const std::int64_t wanted = std::min(std::min(left.rows, right.rows) / cell_size, kMaxCells);
  TaskGroup tasks(call);
  if (wanted >= kMinCells && is_readable(left) && is_readable(right)) {
    const cpu::PointMaker maker(job);
    const cpu::Centres centres(cpu::find_centres(left, wanted, maker, call), maker, call);
    if (centres.count() > 1) {
      SortedOperand references(left, centres, tasks);
      if (right.same_as(left)) {
        gaps_ = find_gaps(centres, references, references, maker.frame().scale, tasks);
      } else {
        SortedOperand queries(right, centres, tasks);
        gaps_ = find_gaps(centres, references, queries, maker.frame().scale, tasks);
        queries_ = std::move(queries.members);
      }
      references_ = std::move(references.members);
      return;
    }
  }
  references_ = sort_by_cell({}, 1, left.rows, golden_step(left.rows), tasks);
  queries_ = sort_by_cell({}, 1, right.rows, 1, tasks);
  gaps_ = {-kInfinity};
}

Cells OwnedCells::get() const {
  return {static_cast<std::int64_t>(references_.starts.size()) - 1, view_of(references_),
          view_of(queries_.starts.empty() ? references_ : queries_), gaps_.data()};
}

}  // namespace gpustats
