#pragma once

#include "association/prepare_correlations.h"
#include "r_call.h"

// What the entry points of every feature that starts from correlations share.
namespace gpustats::r {

// `variables` is list(x, y, rows), as R/assoc-input.R describes it.
Inputs inputs_of(const Rcpp::List& variables);

// `args` has `variables`, `method` and `max_missing`, and for "bicor" `max_outliers`.
Correlations correlations_of(const Rcpp::List& args, const Rcpp::List& ctx);

}  // namespace gpustats::r
