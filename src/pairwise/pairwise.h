#pragma once

#include <functional>

#include "runtime/call.h"
#include "runtime/memory_sink.h"
#include "runtime/sink.h"

// What an operation needs around a backend, whichever it is: empty shapes, the choice of
// arithmetic, and R's rules for values that are not finite.

namespace gpustats {

struct Outcome {
  Report report;
  Element arithmetic;  // float64 even where float32 was asked for, if the data need it
  // Whether R is to give the metric's warning: binary distances treated an infinity as NA, a
  // pairwise correlation met a constant, or any other distance of finite values overflowed.
  bool warns;
};

// Copies the lower triangle of a square matrix to the upper. That also makes the symmetry exact.
void mirror(double* values, std::int64_t order, const Call& call);

// Mirrors a symmetric result, unless the backend has, or it is only some of the columns.
void complete(const Pairing& job, const Report& report, double* values, const Call& call);

// Leaves the job in single precision only if the metric and the data allow it, and sets `largest`.
void settle_arithmetic(DistanceJob& job, const Call& call);

// Sets the arithmetic of a job of distances, calls `run`, and accounts for what it reports.
Outcome run_with_metric(DistanceJob& job, const Call& call, const std::function<Report()>& run);

// Whether an infinite distance can only have come from overflow.
bool has_no_infinity(const Pairing& job, const Call& call);

// Those columns of the result. The arithmetic and the warning are decided by the whole job.
Outcome compute_distances(Backend& backend, DistanceJob job, Range columns, Sink& sink,
                          const Call& call);

// A cell is `missing` wherever either of its rows holds R's NA. A symmetric result is completed.
Outcome compute_product(Backend& backend, Pairing job, double missing, MemorySink& sink,
                        const Call& call);

}  // namespace gpustats
