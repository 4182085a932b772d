#pragma once

#include <Rcpp.h>

#include <functional>
#include <vector>

#include "pairwise/pairwise.h"
#include "runtime/call.h"

// What the entry points that compute have in common. Each fills in place results that R has got
// from allocate_cpp() and has shown to nobody. `run` is described in R/run.R.

namespace gpustats::r {

// Entry points reach the values of R's vectors only through the next four functions, which check
// type and length.

// The first values of a double, integer or logical vector, as a matrix with these dimensions.
MatrixView view_of(SEXP x, std::int64_t rows, std::int64_t columns);
// Of such a matrix, or of an Array.
MatrixView matrix_of(SEXP x);
// The values of a double vector, and of an integer one, that has at least `size` of them.
double* doubles_of(SEXP x, std::int64_t size);
std::int32_t* integers_of(SEXP x, std::int64_t size);

// A span is c(from, to), as R/spans.R describes it, within so many columns.
Range range_of(const std::vector<double>& span, std::int64_t columns);

DType arithmetic_of(const Rcpp::List& run);

// `metric` is list(name, power), and must outlive the job.
DistanceJob distance_job(const MatrixView& left, const MatrixView& right, Layout layout,
                         const Rcpp::List& metric, const Rcpp::List& run);

// Calls `compute` with the backend that `run` names, and returns an account of the run.
Rcpp::List run_on_backend(const Rcpp::List& run,
                          const std::function<Outcome(Backend&, const CallContext&)>& compute);
// The same, for work that needs no backend.
Rcpp::List on_host(const Rcpp::List& run, const std::function<void(const CallContext&)>& act);

}  // namespace gpustats::r
