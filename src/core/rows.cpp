#include "core/rows.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

namespace gpustats {

RowVerdict check_abundances(const Row& row) {
  RowVerdict verdict = RowVerdict::degenerate;
  for (const double value : row) {
    if (value < 0 || std::isinf(value)) return RowVerdict::illegal;
    if (value != 0) verdict = RowVerdict::fine;
  }
  return verdict;
}

RowVerdict to_shares(Row& row) {
  const RowVerdict verdict = check_abundances(row);
  if (verdict != RowVerdict::fine) return verdict;
  if (!scale_to_unit_range(row)) return RowVerdict::missing;
  const double total = std::accumulate(row.begin(), row.end(), 0.0);
  for (double& value : row) value /= total;
  return verdict;
}

bool scale_to_unit_range(Row& row) {
  double largest = 0;
  for (const double value : row) {
    if (!std::isfinite(value)) return false;
    largest = std::max(largest, std::fabs(value));
  }
  if (largest == 0) return true;
  const double scale = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1022, 1022));
  for (double& value : row) value *= scale;
  return true;
}

void centre_times_length(Row& row) {
  if (row.empty()) return;
  // Taking off one value first makes a large mean cost no digits, and a constant row exactly zero.
  const double origin = row.front();
  double total = 0;
  for (double& value : row) total += value -= origin;
  for (double& value : row) value = static_cast<double>(row.size()) * value - total;
}

bool to_centred_ranks(Row& row) {
  std::vector<std::pair<double, std::size_t>> sorted(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (std::isnan(row[i])) return false;
    sorted[i] = {row[i], i};
  }
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  for (std::size_t first = 0, end = 0; first < row.size(); first = end) {
    while (end < row.size() && sorted[end].first == sorted[first].first) ++end;
    const double rank = (static_cast<double>(first + end) - static_cast<double>(row.size())) / 2;
    for (std::size_t i = first; i < end; ++i) row[sorted[i].second] = rank;
  }
  return true;
}

RowVerdict append_sum_of_squares(Row& row) {
  row.push_back(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
  return row.back() == 0 ? RowVerdict::degenerate : RowVerdict::fine;
}

}  // namespace gpustats
