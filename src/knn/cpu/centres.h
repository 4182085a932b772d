#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "knn/cpu/points.h"
#include "runtime/task_group.h"

// The centres of the cells of knn/cells.h. Any centres give true gaps, and those of k-means wide
// ones.

namespace gpustats::cpu {

// Some points in a PointMaker's frame, and the scores of other rows with them.
class Centres {
 public:
  // `rows` are stored one after another. Those that do not fit in floats are left out.
  Centres(const std::vector<double>& rows, const PointMaker& maker, const CallContext& call);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const ScoreKernels& kernels() const { return kernels_; }
  // The number of lines that a row's scores take.
  [[nodiscard]] std::int64_t lines() const { return panels_.count(); }
  [[nodiscard]] double slack(std::int64_t centre) const { return panels_.slack(centre); }

  // A centre's -h for `line` 0, and otherwise its value in column `line` - 1.
  [[nodiscard]] float value(std::int64_t centre, std::int64_t line) const {
    return panels_.get().at(centre / kPanelPoints)[line].values[centre % kPanelPoints];
  }

  // The distance from a centre to each, between their rounded points.
  [[nodiscard]] std::vector<double> distances_from(std::int64_t centre) const;

  // What assign() has found of a row. `square` is about its squared distance from the centre, or 0
  // for a row that does not fit in floats.
  struct Assignment {
    std::int32_t centre;
    float square;
  };
  // Any thread may call it, with a row's nearest centre, its slack, and its scores with all
  // centres.
  using Visit = std::function<void(std::int32_t centre, float slack, const PanelLine* scores)>;

  // The nearest centre of each row of `x`. `visit` may be empty.
  std::vector<Assignment> assign(const MatrixView& x, TaskGroup& tasks, const Visit& visit) const;

 private:
  const PointMaker& maker_;
  const ScoreKernels& kernels_;
  PanelArray panels_;
  std::int64_t count_ = 0;
};

inline float score_at(const PanelLine* scores, std::int64_t index) {
  return scores[index / kPanelPoints].values[index % kPanelPoints];
}

// The rows of up to `count` centres of the references, from k-means on a sample. None if their
// cells would overlap so much that few could be skipped.
std::vector<double> find_centres(const MatrixView& references, std::int64_t count,
                                 const PointMaker& maker, const CallContext& call);

}  // namespace gpustats::cpu
