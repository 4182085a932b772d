#pragma once

#include <cstdint>

#include "base/pairwise_problem.h"
#include "runtime/call.h"

// Completes symmetric results, of which jobs need compute only the lower triangle.
namespace gpustats {

// Copies the lower triangle of a square matrix to the upper. That also makes the symmetry exact.
void mirror(double* values, std::int64_t order, const CallContext& call);

// Mirrors a symmetric result, unless the job has done so or has computed only some of the columns.
void finish_symmetric(const PairwiseProblem& problem, const RunStats& stats, double* values,
                      const CallContext& call);

}  // namespace gpustats
