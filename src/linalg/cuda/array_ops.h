#pragma once

#include <cstdint>

#include "linalg/job.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Runs a routine to its end and returns its answer, which is 0 unless this says otherwise.
//
//   routine       arrays                       variant         answer
//   start         none                         "cuBLAS", or "cuSOLVER" for both
//   map           to, x, y                     an operator     1 if R would warn
//   subset        to, from, rows, columns
//   pad           to, from
//   unpack        to, packed
//   triangles     to, upper, lower
//   transpose     to, from
//   mirror        to
//   reduce_rows     to, from, factors, starts    a statistic
//   reduce_columns  to, from, factors, starts    a statistic
//   product       to, a, b                     as R's `form`   0 only if `a` and `b` have no NaN
//   rotate        y, factors, tau              "Q" or "Q'"
//   backsolve     y, factors                   "R" or "R'"
//   solver        as in linalg/cuda/solver.h
RunStats run(const ArrayOpJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
