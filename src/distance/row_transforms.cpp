#include "distance/row_transforms.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "base/numeric.h"
#include "matrix/ranking.h"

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
  const double scale = unit_scale(largest);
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

bool to_centred_ranks(Row& row, Team& team) {
  const Ranking ranking(row, &team);
  if (ranking.size() < static_cast<std::int64_t>(row.size())) return false;
  ranking.put_centred_ranks(row);
  return true;
}

RowVerdict append_sum_of_squares(Row& row) {
  row.push_back(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
  return row.back() == 0 ? RowVerdict::degenerate : RowVerdict::fine;
}

}  // namespace gpustats
