#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "knn/cpu/scores.h"
#include "knn/frame.h"

// Turns the rows of dense operands into the prefilter's points, in the layouts of knn/cpu/scores.h.

namespace gpustats::cpu {

// Copies `count` rows of a dense matrix to `to`, one after another.
void copy_rows(const MatrixView& x, const std::int32_t* rows, std::int64_t count, double* to);

// The frame of a job's references.
class PointMaker {
 public:
  explicit PointMaker(const DistanceJob& job);

  [[nodiscard]] const PrefilterFrame& frame() const { return frame_.get(); }
  // The number of values in a row, with its row norm.
  [[nodiscard]] std::int64_t length() const { return length_; }

  // Writes a row's u, with its values `stride` apart.
  PointBound make(const double* row, float* u, std::int64_t stride) const;

 private:
  std::int64_t length_;
  OwnedFrame frame_;
  double (*row_scale_)(double row_norm, int columns) = nullptr;
};

// Panels that are filled a point at a time. Each place must be set or cleared.
class PanelArray {
 public:
  PanelArray(std::int64_t panels, std::int32_t columns)
      : columns_(columns),
        lines_(new PanelLine[panels * (columns + 1)]),
        slacks_(panels * kPanelPoints) {}

  [[nodiscard]] Panels get() const { return {lines_.get(), columns_}; }
  [[nodiscard]] std::int64_t count() const {
    return static_cast<std::int64_t>(slacks_.size()) / kPanelPoints;
  }
  [[nodiscard]] float slack(std::int64_t position) const { return slacks_[position]; }

  void set(std::int64_t position, const double* row, const PointMaker& maker);
  void clear(std::int64_t position);

 private:
  [[nodiscard]] float* first_value(std::int64_t position) const {
    return lines_[position / kPanelPoints * (columns_ + 1)].values + position % kPanelPoints;
  }

  std::int32_t columns_;
  std::unique_ptr<PanelLine[]> lines_;
  std::vector<float> slacks_;
};

// Some rows of an operand, in groups. A thread uses one again for each of its tasks.
class GroupArray {
 public:
  void read(const MatrixView& x, const std::int32_t* rows, std::int64_t count,
            const PointMaker& maker);

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(bounds_.size()); }
  [[nodiscard]] const double* row(std::int64_t point) const { return &rows_[point * length_]; }
  [[nodiscard]] const PointBound& bound(std::int64_t point) const { return bounds_[point]; }
  [[nodiscard]] const GroupLine* group_of(std::int64_t point) const {
    return &lines_[point / kGroupPoints * columns_];
  }

 private:
  std::int64_t length_ = 0;
  std::int64_t columns_ = 0;
  std::vector<double> rows_;
  std::vector<GroupLine> lines_;
  std::vector<PointBound> bounds_;
};

}  // namespace gpustats::cpu
