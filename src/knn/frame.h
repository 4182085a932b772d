#pragma once

#include <cstdint>
#include <vector>

#include "distance/job.h"
#include "knn/prefilter_bound.h"

// Chooses the PrefilterFrame of a search, on either device.

namespace gpustats {

// The number of columns without the row norm, or 0 for a metric that has no prefilter.
std::int64_t prefilter_columns(const DistanceJob& job);

// The step between consecutive rows in a scrambled order. It is coprime to `count`, and the golden
// ratio makes every run of that order a fair sample, even of sorted data.
std::int64_t golden_step(std::int64_t count);

// The rows from which a frame is chosen, among `count`.
std::vector<std::int32_t> frame_sample(std::int64_t count);

class OwnedFrame {
 public:
  // `sample` has the references of frame_sample(), one after another, each with its row norm.
  // Medians are used, so that neither outliers nor missing values can spoil the frame.
  OwnedFrame(const DistanceJob& job, std::vector<double> sample);
  OwnedFrame(const OwnedFrame&) = delete;
  OwnedFrame& operator=(const OwnedFrame&) = delete;

  [[nodiscard]] const PrefilterFrame& get() const { return frame_; }

 private:
  std::vector<double> centre_;
  PrefilterFrame frame_{};
};

}  // namespace gpustats
