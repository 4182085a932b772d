#pragma once

#include <functional>

#include "runtime/call.h"
#include "runtime/memory_sink.h"
#include "runtime/sink.h"

// What an operation needs around a backend, whichever it is: empty shapes, the choice of
// arithmetic, and R's rules for values that are not finite.

namespace gpustats {

struct Outcome {
  RunStats stats;
  DType arithmetic;  // float64 even where float32 was asked for, if the data need it
  // Whether R is to give the metric's warning: binary distances treated an infinity as NA, a
  // pairwise correlation met a constant, or any other distance of finite values overflowed.
  bool warns;
};

// Copies the lower triangle of a square matrix to the upper. That also makes the symmetry exact.
void mirror(double* values, std::int64_t order, const CallContext& call);

// Mirrors a symmetric result, unless the backend has, or it is only some of the columns.
void finish_symmetric(const PairwiseProblem& job, const RunStats& stats, double* values,
                      const CallContext& call);

// Leaves the job in single precision only if the metric and the data allow it, and sets `largest`.
void choose_arithmetic(DistanceJob& job, const CallContext& call);

// Sets the arithmetic of a job of distances, calls `run`, and accounts for what it reports.
Outcome run_with_metric(DistanceJob& job, const CallContext& call,
                        const std::function<RunStats()>& run);

// Whether an infinite distance can only have come from overflow.
bool has_no_infinity(const PairwiseProblem& job, const CallContext& call);

// Those columns of the result. The arithmetic and the warning are decided by the whole job.
Outcome compute_distances(Backend& backend, DistanceJob job, Range columns, Sink& sink,
                          const CallContext& call);

// A cell is `missing` wherever either of its rows holds R's NA. A symmetric result is completed.
Outcome compute_product(Backend& backend, PairwiseProblem job, double missing, MemorySink& sink,
                        const CallContext& call);

}  // namespace gpustats
