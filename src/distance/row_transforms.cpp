#include "distance/row_transforms.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "base/numeric.h"
#include "matrix/biweight.h"

namespace gpustats {

RowStatus check_abundances(const Row& row) {
  RowStatus status = RowStatus::degenerate;
  for (const double value : row) {
    if (value < 0 || std::isinf(value)) return RowStatus::invalid;
    if (value != 0) status = RowStatus::ok;
  }
  return status;
}

RowStatus to_shares(Row& row) {
  const RowStatus status = check_abundances(row);
  if (status != RowStatus::ok) return status;
  if (!scale_to_unit_range(row)) return RowStatus::missing;
  const double total = std::accumulate(row.begin(), row.end(), 0.0);
  for (double& value : row) value /= total;
  return status;
}

RowStatus to_centred_log_ratios(Row& row) {
  // The mean is taken in long double, as rowMeans() takes it.
  long double total = 0;
  for (double& value : row) {
    if (value <= 0 || std::isinf(value)) return RowStatus::invalid;
    value = std::log(value);
    total += value;
  }
  if (std::isnan(total)) return RowStatus::missing;
  const auto mean = static_cast<double>(total / static_cast<long double>(row.size()));
  for (double& value : row) value -= mean;
  return RowStatus::ok;
}

bool scale_to_unit_range(Row& row) {
  // The bits of absolute values, read as integers, order as the values do, with NaN after infinity.
  std::int64_t largest_bits = 0;
  for (const double value : row)
    largest_bits = std::max(largest_bits, bit_cast<std::int64_t>(value) & INT64_MAX);
  const auto largest = bit_cast<double>(largest_bits);
  if (!std::isfinite(largest)) return false;
  if (largest == 0) return true;
  const double scale = unit_scale(largest);
  for (double& value : row) value *= scale;
  return true;
}

void centre_times_length(Row& row) {
  if (row.empty()) return;
  // Subtracting one value first keeps the digits under a large mean, and makes a constant row
  // exactly zero.
  const double origin = row.front();
  double total = 0;
  for (double& value : row) total += value -= origin;
  for (double& value : row) value = static_cast<double>(row.size()) * value - total;
}

bool to_centred_ranks(Row& row, TaskGroup& tasks) {
  const Ranking ranking(row, &tasks);
  if (ranking.size() < static_cast<std::int64_t>(row.size())) return false;
  ranking.put_centred_ranks(row);
  return true;
}

bool to_weighted_deviations(Row& row, const Ranking& ranking, double max_outliers) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (row.empty() || !std::all_of(row.begin(), row.end(), is_finite)) return false;
  const auto sorted = [&](std::int32_t rank) { return row[ranking.index_at(rank)]; };
  const Biweight biweight =
      Biweight::of(OrderStatistics<decltype(sorted)>{sorted, static_cast<std::int32_t>(row.size())},
                   max_outliers);
  if (biweight.has_zero_mad()) return false;
  for (double& value : row) value = biweight.weighted_deviation(value);
  return true;
}

RowStatus append_sum_of_squares(Row& row) {
  row.push_back(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
  return row.back() == 0 ? RowStatus::degenerate : RowStatus::ok;
}

}  // namespace gpustats
