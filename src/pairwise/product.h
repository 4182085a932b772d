#pragma once

#include <optional>

#include "base/pairwise_problem.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"

// Matrix products on either device.
namespace gpustats {

// The number of terms of a SparseProductJob.
double count_sparse_terms(const PairwiseProblem& problem, const CallContext& call);

// left %*% t(right) by R's rules: an element is `missing` wherever either of its rows holds R's NA.
// Any dimension may be 0. Both triangles of a symmetric result are written. With `sparse_terms`,
// from count_sparse_terms(), it is a SparseProductJob, unless an operand has an infinity.
RunStats compute_product(const Device& device, PairwiseProblem problem,
                         std::optional<double> sparse_terms, double missing, MemorySink& sink,
                         const CallContext& call);

// Adds left %*% t(right) to `result` on the CPU, for finite operands that are not empty. With a
// symmetric layout, `result` must be symmetric.
RunStats add_product(const PairwiseProblem& problem, std::optional<double> sparse_terms,
                     double* result, const CallContext& call);

}  // namespace gpustats
