#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "knn/cells.h"
#include "knn/cpu/points.h"
#include "knn/shortlist.h"
#include "runtime/task_group.h"

// The prefilter on the CPU. It finds the references that may be within each query's radius, which
// its user may lower as they come.

namespace gpustats::cpu {

// The queries of one task, all from one cell.
class QueryBlock {
 public:
  // Reads these rows of `x`, each with an infinite radius.
  void read(const MatrixView& x, std::int64_t cell, const std::int32_t* rows, std::int64_t count,
            const PointMaker& maker);

  [[nodiscard]] std::int64_t size() const { return points_.size(); }
  [[nodiscard]] std::int32_t row(std::int64_t query) const { return rows_[query]; }
  [[nodiscard]] const PointBound& bound(std::int64_t query) const { return points_.bound(query); }
  [[nodiscard]] float threshold(std::int64_t query) const { return thresholds_[query]; }

  // A radius that is NaN, or no lower than before, is ignored.
  void lower_radius(std::int64_t query, double radius) {
    if (!(radius < radii_[query])) return;
    radii_[query] = radius;
    thresholds_[query] = bound(query).threshold(radius);
  }
  // No more references pass for this query.
  void abandon(std::int64_t query) {
    radii_[query] = -kInfinity;
    thresholds_[query] = kNotANumber<float>;
  }

 private:
  friend class Prefilter;
  std::int64_t cell_ = 0;
  const std::int32_t* rows_ = nullptr;
  GroupArray points_;
  // These two are padded to whole groups, with queries that are abandoned.
  std::vector<double> radii_;
  std::vector<float> thresholds_;
};

// The references in the order of the search, in which each cell begins a panel.
class Prefilter {
 public:
  // Whether the metric has a prefilter, the job is dense and large enough to repay a copy of its
  // references, and there is memory for that.
  static bool suits(const DistanceJob& job);

  Prefilter(const DistanceJob& job, const Cells& cells, const CallContext& call);

  [[nodiscard]] const PrefilterFrame& frame() const { return maker_.frame(); }
  [[nodiscard]] std::int32_t row_at(std::int64_t position) const { return rows_[position]; }
  [[nodiscard]] float slack_at(std::int64_t position) const { return panels_.slack(position); }
  // The radius within which lie all references at up to this distance.
  [[nodiscard]] double radius_of(double distance) const {
    return frame().radius_of(squared_radius_(distance, frame().columns));
  }
  // The metric's exact distance.
  [[nodiscard]] double distance(const QueryBlock& block, std::int64_t query,
                                std::int64_t position) const {
    return distance_(&values_[position * maker_.length()], block.points_.row(query),
                     static_cast<int>(maker_.length()), job_.missing);
  }

  // Runs `search` on blocks of at most `max_queries`, in parallel, until all have been given.
  using Search = std::function<void(QueryBlock& block, TaskGroup& tasks, int thread)>;
  void for_each_block(std::int64_t max_queries, const Search& search) const;

  // Calls `pass(query, candidate)` for each reference that reaches a query's threshold.
  template <class Pass>
  void scan(QueryBlock& block, TaskGroup& tasks, Pass pass) const {
    PanelScores found;
    for_each_run(block, tasks, [&](std::int64_t first_query, Range panels) {
      const GroupLine* group = block.points_.group_of(first_query);
      for (std::int64_t panel = panels.first;; ++panel) {
        panel = kernels_.next_passing(panels_.get(), {panel, panels.end() - panel}, group,
                                      &block.thresholds_[first_query], found);
        if (panel == panels.end()) return;
        for (int i = 0; i < kGroupPoints; ++i) {
          for (std::uint64_t bits = found.passed[i]; bits != 0; bits &= bits - 1) {
            const int lane = __builtin_ctzll(bits);
            const Candidate candidate{found.scores[i].values[lane],
                                      static_cast<std::int32_t>(panel * kPanelPoints + lane)};
            if (candidate.score >= block.threshold(first_query + i) &&
                rows_[candidate.position] >= 0) {
              pass(first_query + i, candidate);
            }
          }
        }
      }
    });
  }

 private:
  // Calls `visit(a group's first query, panels)` for the panels that the group cannot skip: those
  // of its own cell first, and then by their gaps.
  void for_each_run(const QueryBlock& block, TaskGroup& tasks,
                    const std::function<void(std::int64_t, Range)>& visit) const;

  const DistanceJob& job_;
  Cells cells_;
  const CallContext& call_;
  const ScoreKernels& kernels_;
  PointMaker maker_;
  PaddedMembers members_;
  const std::vector<std::int32_t>& rows_;
  PanelArray panels_;
  std::unique_ptr<double[]> values_;  // the rows, by position
  double (*distance_)(const double*, const double*, int length, double missing) = nullptr;
  double (*squared_radius_)(double distance, int columns) = nullptr;
};

}  // namespace gpustats::cpu
