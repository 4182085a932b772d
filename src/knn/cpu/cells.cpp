#include "knn/cells.h"

#include <algorithm>
#include <limits>
#include <mutex>
#include <numeric>
#include <optional>

#include "knn/cpu/centres.h"

namespace gpustats {
namespace {

// The gaps take memory and time that grow with the square of this.
constexpr std::int64_t kMaxCells = 2048;
constexpr std::int64_t kMinCells = 4;
constexpr std::int64_t kRowsPerCheckpoint = kMiB;

using Assignments = std::vector<cpu::Centres::Assignment>;

// Sorts the rows by cell. Those of a cell come in the order 0, step, 2 step, ..., modulo `rows`. If
// there are no assignments there is one cell.
OwnedCells::Members sort_by_cell(const Assignments& assignments, std::int64_t cells,
                                 std::int64_t rows, std::int64_t step, TaskGroup& tasks) {
  OwnedCells::Members members{std::vector<std::int32_t>(rows),
                              std::vector<std::int32_t>(cells + 1)};
  for (const auto& one : assignments) ++members.starts[one.centre + 1];
  std::partial_sum(members.starts.begin(), members.starts.end(), members.starts.begin());
  members.starts.back() = static_cast<std::int32_t>(rows);
  std::vector<std::int32_t> next = members.starts;
  for (std::int64_t i = 0, row = 0; i < rows; ++i) {
    members.rows[assignments.empty() ? i : next[assignments[row].centre]++] =
        static_cast<std::int32_t>(row);
    row += row + step < rows ? step : step - rows;
    if (i % kRowsPerCheckpoint == 0) tasks.checkpoint();
  }
  return members;
}

// Queries that are searched together can skip only what the one with the largest radius can. So
// each cell's are sorted by their distance from its centre, with which the radius tends to grow.
void sort_from_centres(OwnedCells::Members& members, const Assignments& assignments,
                       TaskGroup& tasks) {
  tasks.run(static_cast<std::int64_t>(members.starts.size()) - 1, [&](std::int64_t cell,
                                                                      int /*thread*/) {
    std::int32_t* rows = members.rows.data() + members.starts[cell];
    std::vector<std::uint64_t> keys(members.starts[cell + 1] - members.starts[cell]);
    if (static_cast<std::int64_t>(keys.size()) > kRowsPerCheckpoint) return;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      keys[i] = std::uint64_t{bit_cast<std::uint32_t>(assignments[rows[i]].square)} << 32 | rows[i];
    }
    std::sort(keys.begin(), keys.end());
    for (std::size_t i = 0; i < keys.size(); ++i)
      rows[i] = static_cast<std::int32_t>(keys[i] & INT32_MAX);
  });
}

CellMembers view_of(const OwnedCells::Members& members) {
  return {members.rows.data(), members.starts.data()};
}

// An operand's cells, and how far each reaches toward each centre. For the cell of centre a, and
// another centre c, the extent is at least the largest score with c less that with a.
struct SortedOperand {
  SortedOperand(const MatrixView& x, const cpu::Centres& centres, TaskGroup& tasks)
      : lines(centres.lines()) {
    cpu::PanelLine lowest{};
    std::fill_n(lowest.values, cpu::kPanelPoints, std::numeric_limits<float>::lowest());
    extents.assign(centres.count() * lines, lowest);
    std::vector<std::mutex> locks(centres.count());
    assignments =
        centres.assign(x, tasks, [&](std::int32_t cell, float slack, const cpu::PanelLine* scores) {
          const std::lock_guard lock(locks[cell]);
          centres.kernels().raise(&extents[cell * lines], scores, lines,
                                  3 * slack - cpu::score_at(scores, cell));
        });
    members = sort_by_cell(assignments, centres.count(), x.rows, golden_step(x.rows), tasks);
  }

  [[nodiscard]] double extent(std::int64_t cell, std::int64_t toward) const {
    return cpu::score_at(&extents[cell * lines], toward);
  }

  Assignments assignments;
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

std::vector<double> find_floors(const cpu::Centres& centres, const SortedOperand& references) {
  std::vector<double> floors;
  floors.reserve(centres.count() * centres.count());
  for (std::int64_t own = 0; own < centres.count(); ++own) {
    for (std::int64_t other = 0; other < centres.count(); ++other) {
      floors.push_back(static_cast<double>(centres.value(own, 0)) - centres.value(other, 0) -
                       references.extent(other, own) -
                       3 * (centres.slack(own) + centres.slack(other)));
    }
  }
  return floors;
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
      std::optional<SortedOperand> others;
      const SortedOperand& queries =
          right.same_as(left) ? references : others.emplace(right, centres, tasks);
      gaps_ = find_gaps(centres, references, queries, maker.frame().scale, tasks);
      floors_ = find_floors(centres, references);
      frame_ = maker.frame();
      frame_centre_.assign(frame_.centre, frame_.centre + frame_.columns);
      for (std::int64_t i = 0; i < centres.count() * frame_.columns; ++i) {
        centres_.push_back(centres.value(i % centres.count(), 1 + i / centres.count()));
      }
      queries_ = queries.members;
      sort_from_centres(queries_, queries.assignments, tasks);
      references_ = std::move(references.members);
      return;
    }
  }
  references_ = sort_by_cell({}, 1, left.rows, golden_step(left.rows), tasks);
  queries_ = sort_by_cell({}, 1, right.rows, 1, tasks);
  gaps_ = {-kInfinity};
}

Cells OwnedCells::get() const {
  return {static_cast<std::int64_t>(references_.starts.size()) - 1,
          view_of(references_),
          view_of(queries_),
          gaps_.data(),
          floors_.data(),
          centres_.data(),
          {frame_centre_.data(), frame_.scale, frame_.tolerance, frame_.columns}};
}

}  // namespace gpustats
