#pragma once

#include "distance/metric.h"
#include "matrix/ranking.h"

// The operations on one row from which metrics compose their transform().

namespace gpustats {

constexpr const char* kAbundanceRequirement = "no negative or infinite value";

// Returns `invalid` for a negative or infinite value, and `degenerate` if all values are zero. A
// missing value counts as neither.
RowStatus check_abundances(const Row& row);
// Checks the abundances, and divides them by their total.
RowStatus to_shares(Row& row);
// Replaces the values x by log(x) - mean(log(x)). Returns `invalid` for one that is zero, negative
// or infinite.
RowStatus to_centred_log_ratios(Row& row);

// Scales the row by a power of two, which is exact, so that no square overflows and not all of them
// underflow. Returns false if a value is not finite.
bool scale_to_unit_range(Row& row);
// Replaces the n values x by n (x - mean(x)), which is exact on counts.
void centre_times_length(Row& row);
// Replaces the values by their average ranks, less the mean rank. Returns false if one is missing.
bool to_centred_ranks(Row& row, TaskGroup& tasks);
// Replaces the values, which `ranking` has sorted, by their Biweight::weighted_deviation(). Returns
// false, and changes nothing, if one is not finite or if their MAD is zero.
bool to_weighted_deviations(Row& row, const Ranking& ranking, double max_outliers);
// Appends the row's sum of squares, and returns `degenerate` if that is zero.
RowStatus append_sum_of_squares(Row& row);

}  // namespace gpustats
