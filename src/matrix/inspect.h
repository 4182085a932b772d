#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/matrix_view.h"
#include "base/pairwise_problem.h"
#include "runtime/call.h"

// Properties of a host matrix, dense or sparse, that take one pass over it, on all the call's
// threads.

namespace gpustats {

// The largest absolute value among the operands' finite values. Empty if float arithmetic could
// overflow or underflow on sums of terms that multiply up to `degree` (at least 1) of those values
// or their differences.
std::optional<double> max_abs_if_floats_fit(const PairwiseProblem& problem, double degree,
                                            const CallContext& call);

// Whether each row holds R's NA. Other NaNs count only with `any_nan`.
std::vector<bool> rows_with_missing(const MatrixView& matrix, bool any_nan,
                                    const CallContext& call);

// The number of values in each column that are NA or NaN, or with `infinite` not finite.
std::vector<std::int32_t> count_missing(const MatrixView& matrix, bool infinite,
                                        const CallContext& call);

// The maximum, over the rows, of the number of values that are NA or NaN.
std::int32_t max_missing_in_a_row(const MatrixView& matrix, const CallContext& call);

// What is wrong with the structure of a sparse matrix from outside, if anything. `stored` is the
// length of its arrays of indices and values.
enum class SparseFault { none, starts, range, order };
SparseFault find_fault(const SparseMatrix& matrix, std::int64_t stored, const CallContext& call);

bool all_finite(const MatrixView& matrix, const CallContext& call);
// The largest absolute value, which is finite only if all values are. It is 0 if there are none.
double max_abs(const MatrixView& matrix, const CallContext& call);
bool any_infinite(const MatrixView& matrix, const CallContext& call);

// A non-cryptographic hash of the values and their order by column, whether they are stored as
// integers or doubles, dense or sparse. The manifests of results on disk hold it, so it must never
// change.
std::uint64_t fingerprint(const MatrixView& matrix, const CallContext& call);

// Whether, in some column, a pair of different rows has an infinity in one row and a value that is
// not NA or NaN in the other.
bool infinity_meets_number(const PairwiseProblem& problem, const CallContext& call);

}  // namespace gpustats
