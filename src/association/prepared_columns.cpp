#include "association/prepared_columns.h"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.h"
#include "base/sums.h"

namespace gpustats {

void read_column(const Inputs& inputs, const MatrixView& matrix, std::int64_t column, Row& values) {
  if (!matrix.is_strided()) {
    as_dense(matrix.some_columns({column, 1}), values);
    for (std::int64_t i = 0; inputs.rows != nullptr && i < inputs.observations; ++i) {
      values[i] = values[inputs.rows[i] - 1];
    }
    values.resize(inputs.observations);
    return;
  }
  values.resize(inputs.observations);
  with_values(matrix.block({0, matrix.rows}, {column, 1}), [&](const auto* stored) {
    const std::int64_t stride = matrix.by_row() ? matrix.stride : 1;
    if (inputs.rows == nullptr && stride == 1) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = to_real<double>(stored[i]);
      return;
    }
    for (std::int64_t i = 0; i < inputs.observations; ++i) {
      values[i] =
          to_real<double>(stored[(inputs.rows == nullptr ? i : inputs.rows[i] - 1) * stride]);
    }
  });
}

PreparedColumns::PreparedColumns(const Inputs& inputs, std::int64_t size, const Prepare& prepare,
                                 const CallContext& call)
    : x_{0, inputs.x.columns},
      y_{inputs.within_x ? 0 : x_.count, inputs.y.columns},
      size_(size),
      values_(y_.end() * size),
      variables_(y_.end()) {
  const Stopwatch stopwatch;
  TaskGroup tasks(call);
  const Chunks chunks(y_.end(), ceil_div(values_per_prefault(y_.end() * size, tasks.size()), size));
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    Row values;
    for (auto i = chunks.at(chunk).first; i < chunks.at(chunk).end(); ++i) {
      const bool of_x = i < x_.count;
      read_column(inputs, of_x ? inputs.x : inputs.y, of_x ? i : i - y_.first, values);
      variables_[i] = prepare(values, values_.data() + i * size, tasks);
    }
  });
  seconds_ = stopwatch.seconds();
}

ColumnInfo standardise(double* values, std::int64_t count) {
  // The bits of absolute values, read as integers, order as the values do, with NaN after infinity.
  std::int64_t largest_bits = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    largest_bits = std::max(largest_bits, bit_cast<std::int64_t>(std::fabs(values[i])));
  }
  const auto largest = bit_cast<double>(largest_bits);
  if (count == 0 || std::isnan(largest)) return {RowStatus::missing, kNotANumber<double>};
  if (largest == kInfinity) return {RowStatus::invalid, kNotANumber<double>};

  // The first value is subtracted before the mean, so that a large mean costs no digits and a
  // constant becomes exactly zero.
  const double scale = unit_scale(largest);
  const double origin = values[0] * scale;
  const auto mean_of = [&](auto term) { return sum_of(count, term) / static_cast<double>(count); };
  const double mean =
      mean_of([&](std::int64_t i) { return values[i] = values[i] * scale - origin; });
  const double drift = mean_of([&](std::int64_t i) { return values[i] -= mean; });
  const double norm = std::sqrt(sum_of(count, [&](std::int64_t i) {
    values[i] -= drift;
    return values[i] * values[i];
  }));
  const double factor = norm == 0 ? 0 : 1 / norm;
  for (std::int64_t i = 0; i < count; ++i) values[i] *= factor;
  return {norm == 0 ? RowStatus::degenerate : RowStatus::ok, norm / scale};
}

void project_out(double* values, const double* columns, std::int64_t count, std::int64_t rows,
                 TaskGroup& tasks) {
  const std::int64_t columns_per_checkpoint = ceil_div(kPageValues / 16, rows);
  for (std::int64_t k = 0; k < count; ++k) {
    const double* column = columns + k * rows;
    const double coefficient = dot(column, values, rows);
    for (std::int64_t i = 0; i < rows; ++i) values[i] -= coefficient * column[i];
    if ((k + 1) % columns_per_checkpoint == 0) tasks.checkpoint();
  }
}

double normalise(double* values, std::int64_t count, double min_norm) {
  const double norm = std::sqrt(dot(values, values, count));
  const double factor = norm > min_norm ? 1 / norm : 0;
  for (std::int64_t i = 0; i < count; ++i) values[i] *= factor;
  return norm;
}

// Gram-Schmidt with one reorthogonalisation, which is enough for full accuracy.
double orthonormalise(double* columns, std::int64_t index, std::int64_t rows, double min_norm,
                      TaskGroup& tasks) {
  double* column = columns + index * rows;
  standardise(column, rows);
  project_out(column, columns, index, rows, tasks);
  project_out(column, columns, index, rows, tasks);
  return normalise(column, rows, min_norm);
}

}  // namespace gpustats
