#pragma once

#include "base/pairwise_problem.h"
#include "runtime/call.h"
#include "runtime/sink.h"

// The product of a matrix and a vector on the CPU. It reads each value once, and so is bound by
// memory: packing it for the tile loop would take longer than the product.
namespace gpustats::cpu {

// Whether both operands are dense doubles, and one is a single row whose values are contiguous.
bool is_matrix_vector(const PairwiseProblem& problem);

// It computes in double, whatever the problem's arithmetic.
RunStats multiply_matrix_vector(const PairwiseProblem& problem, Sink& sink,
                                const CallContext& call);

}  // namespace gpustats::cpu
