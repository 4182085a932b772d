#pragma once

#include "linalg/job.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// Runs an array op and waits for it unless it `may_defer`. The job's status is 0 unless the table
// says otherwise. The functors in elementwise.h and reduce.h say what the arrays mean.
//
//   routine         arrays                     variant                status
//   start           none                       "cuBLAS", or "cuSOLVER" to load both
//   map             to, x, y                   one of kOperatorNames  1 if R would warn
//   subset          to, from, rows, columns
//   pad             to, from
//   zero            to
//   set_block       to, from                   the offset, in decimal
//   unpack          to, packed
//   triangles       to, upper, lower
//   transpose       to, from
//   mirror          to
//   reduce_rows     to, from, factors, starts  one of kReductions
//   reduce_columns  to, from, factors, starts  one of kReductions
//   product         to, a, b                   "product",             0 only if neither `a` nor `b`
//                                              "crossprod" or         has a NaN
//                                              "tcrossprod"
//   small_product   to, a, b                   none; it marks NA itself
//   add_product     to, a, b                   as for product
//   rotate          y, factors, tau            "Q" or "Q'"
//   backsolve       y, factors                 "R" or "R'"
//   solver          as in linalg/cuda/solver.h
RunStats run(const ArrayOpJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
