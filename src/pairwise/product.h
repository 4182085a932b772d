#pragma once

#include "base/pairwise_problem.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"

// Matrix products on either device.
namespace gpustats {

// left %*% t(right) by R's rules: an element is `missing` wherever either of its rows holds R's NA.
// Any dimension may be 0. Both triangles of a symmetric result are written.
RunStats compute_product(const Device& device, PairwiseProblem problem, double missing,
                         MemorySink& sink, const CallContext& call);

}  // namespace gpustats
