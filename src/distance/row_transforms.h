#pragma once

#include "distance/metric.h"

// The steps of which metrics compose their prepare().

namespace gpustats {

constexpr const char* kAbundanceRequirement = "no negative or infinite value";

// `degenerate` if all is zero. Missing values are passed over.
RowStatus check_abundances(const Row& row);
// Divides abundances by their total.
RowStatus to_shares(Row& row);

// Scales by a power of two, which is exact, until no square can overflow or all underflow.
// False if a value is not finite.
bool scale_to_unit_range(Row& row);
// n (x - mean(x)), which is exact on counts.
void centre_times_length(Row& row);
// Average ranks, less their mean. False if a value is missing.
bool to_centred_ranks(Row& row, TaskGroup& tasks);
// `degenerate` if it is zero.
RowStatus append_sum_of_squares(Row& row);

}  // namespace gpustats
