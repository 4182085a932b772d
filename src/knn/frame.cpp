#include "knn/frame.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "distance/metrics.h"

namespace gpustats {
namespace {

constexpr std::int64_t kFrameSampleSize = 63;
// A usual point's largest coordinate is scaled to about this. Half precision then holds points that
// are hundreds of times as long, and coordinates down to 2^-16 of that one.
constexpr double kUsualCoordinate = 4;
// Within this limit, a distance between points that fit neither overflows nor loses more than
// kUnderflowSlack.
constexpr double kMaxFrameScale = 0x1p400;

double median_or(double otherwise, std::vector<double>& values) {
  if (values.empty()) return otherwise;
  const auto middle = values.begin() + static_cast<std::int64_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

std::int64_t prefilter_columns(const DistanceJob& job) {
  std::int64_t columns = 0;
  Metrics::with_prefilter(
      job.metric, [&](auto metric) { columns = job.problem.inner_dim() - metric.kRowNorms; });
  return columns;
}

std::int64_t golden_step(std::int64_t count) {
  auto step = static_cast<std::int64_t>(0.6180339887498949 * static_cast<double>(count));
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

std::vector<std::int32_t> frame_sample(std::int64_t count) {
  const std::int64_t step = golden_step(count);
  std::vector<std::int32_t> rows;
  for (std::int64_t i = 0; i < std::min(count, kFrameSampleSize); ++i) {
    rows.push_back(static_cast<std::int32_t>(i * step % count));
  }
  return rows;
}

OwnedFrame::OwnedFrame(const DistanceJob& job, std::vector<double> sample)
    : centre_(prefilter_columns(job)) {
  const std::int64_t length = job.problem.inner_dim();
  const auto size = static_cast<std::int64_t>(sample.size()) / length;
  const auto columns = static_cast<std::int32_t>(centre_.size());
  Metrics::with_prefilter(job.metric, [&](auto metric) {
    frame_ = {centre_.data(), 1, metric.squared_radius(0, columns), columns};
    for (double* row = sample.data(); row < sample.data() + size * length; row += length) {
      const double scale = metric.prefilter_scale(row[length - 1], columns);
      for (std::int32_t k = 0; k < columns; ++k) row[k] *= scale;
    }
  });

  std::vector<double> finite;
  std::vector<double> largest(size);
  for (std::int32_t k = 0; k < columns; ++k) {
    finite.clear();
    for (std::int64_t i = 0; i < size; ++i) {
      if (std::isfinite(sample[i * length + k])) finite.push_back(sample[i * length + k]);
    }
    centre_[k] = median_or(0, finite);
    for (std::int64_t i = 0; i < size; ++i) {
      largest[i] = std::max(largest[i], std::fabs(sample[i * length + k] - centre_[k]));
    }
  }
  largest.erase(std::remove(largest.begin(), largest.end(), 0.0), largest.end());
  frame_.scale = std::clamp(kUsualCoordinate * unit_scale(median_or(1, largest)),
                            1 / kMaxFrameScale, kMaxFrameScale);
}

}  // namespace gpustats
