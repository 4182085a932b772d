#include "knn/cpu/points.h"

#include <algorithm>

#include "distance/metrics.h"

namespace gpustats::cpu {
namespace {

std::vector<double> sample_for_frame(const MatrixView& x) {
  const std::vector<std::int32_t> rows = frame_sample(x.rows);
  std::vector<double> sample(rows.size() * x.columns);
  copy_rows(x, rows.data(), static_cast<std::int64_t>(rows.size()), sample.data());
  return sample;
}

}  // namespace

void copy_rows(const MatrixView& x, const std::int32_t* rows, std::int64_t count, double* to) {
  // So many rows are read together that `to` stays in the cache, and their misses overlap.
  constexpr std::int64_t kRowsTogether = 16;
  const std::int64_t row_step = x.by_row() ? x.stride : 1;
  const std::int64_t column_step = x.by_row() ? 1 : x.stride;
  with_values(x, [&, columns = x.columns](const auto* values) {
    for (std::int64_t first = 0; first < count; first += kRowsTogether) {
      const std::int64_t end = std::min(first + kRowsTogether, count);
      for (std::int64_t k = 0; k < columns; ++k) {
        for (std::int64_t i = first; i < end; ++i) {
          to[i * columns + k] = to_real<double>(values[rows[i] * row_step + k * column_step]);
        }
      }
    }
  });
}

PointMaker::PointMaker(const DistanceJob& job)
    : length_(job.problem.inner_dim()), frame_(job, sample_for_frame(job.problem.left)) {
  Metrics::with_prefilter(job.metric, [&](auto metric) { row_scale_ = metric.prefilter_scale; });
}

PointBound PointMaker::make(const double* row, float* u, std::int64_t stride) const {
  const PrefilterFrame own = frame();
  return own.to_point<FloatFormat>(row, row_scale_(row[length_ - 1], own.columns), own.columns,
                                   [&](int k, float value) { u[k * stride] = value; });
}

void PanelArray::set(std::int64_t position, const double* row, const PointMaker& maker) {
  float* values = first_value(position);
  const PointBound bound = maker.make(row, values + kPanelPoints, kPanelPoints);
  values[0] = -bound.half_square;
  slacks_[position] = bound.slack;
}

void PanelArray::clear(std::int64_t position) {
  float* values = first_value(position);
  values[0] = -kFloatInfinity;
  for (std::int64_t k = 1; k <= columns_; ++k) values[k * kPanelPoints] = 0;
}

void GroupArray::read(const MatrixView& x, const std::int32_t* rows, std::int64_t count,
                      const PointMaker& maker) {
  length_ = maker.length();
  columns_ = maker.frame().columns;
  rows_.resize(count * length_);
  lines_.resize(ceil_div(count, kGroupPoints) * columns_);
  bounds_.resize(count);
  copy_rows(x, rows, count, rows_.data());
  for (std::int64_t i = 0; i < count; ++i) {
    bounds_[i] = maker.make(row(i), lines_[i / kGroupPoints * columns_].values + i % kGroupPoints,
                            kGroupPoints);
  }
}

}  // namespace gpustats::cpu
