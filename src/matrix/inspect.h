#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/matrix_view.h"
#include "base/pairwise_problem.h"
#include "runtime/call.h"

// Questions about a host operand that take a pass over it, on all the call's threads.

namespace gpustats {

// The largest size of a finite value, if float arithmetic can neither overflow nor underflow on
// sums of terms that multiply up to `degree` (at least 1) of the operands' values or differences.
std::optional<double> largest_if_floats_fit(const PairwiseProblem& job, double degree,
                                            const CallContext& call);

// The rows that hold R's NA. Other NaNs do not count.
std::vector<bool> rows_with_missing(const MatrixView& operand, const CallContext& call);

// The number of values in each column that are NA or NaN, or with `infinite` not finite.
std::vector<std::int32_t> count_missing(const MatrixView& operand, bool infinite,
                                        const CallContext& call);

// The most values in any row that are NA or NaN.
std::int32_t max_missing_in_a_row(const MatrixView& operand, const CallContext& call);

bool all_finite(const MatrixView& operand, const CallContext& call);
bool any_infinite(const MatrixView& operand, const CallContext& call);

// Of the values in one column and their order, however they are stored. It tells data apart by
// accident, not against design. Records of results on disk hold it, so it must never change.
std::uint64_t fingerprint(const MatrixView& column, const CallContext& call);

// Whether some pair of different rows sets an infinity against a value that is not NA or NaN.
bool infinity_meets_number(const PairwiseProblem& job, const CallContext& call);

}  // namespace gpustats
