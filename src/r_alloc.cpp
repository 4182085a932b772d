#include <cstdint>

#include "r_call.h"

// The entry points that allocate results, and fill them with one value.

// A double or integer vector that is not initialised, so that all threads can share the first touch
// of its pages. R may long-jump out of here, so nothing in this function has a destructor.
// [[Rcpp::export(rng = false)]]
SEXP allocate_cpp(double length, SEXP attributes, bool integer) {
  SEXP result = PROTECT(Rf_allocVector(integer ? INTSXP : REALSXP, static_cast<R_xlen_t>(length)));
  SEXP names = PROTECT(Rf_getAttrib(attributes, R_NamesSymbol));
  for (R_xlen_t i = 0; i < Rf_xlength(attributes); ++i) {
    Rf_setAttrib(result, Rf_installChar(STRING_ELT(names, i)), VECTOR_ELT(attributes, i));
  }
  UNPROTECT(2);
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List fill_cpp(SEXP result, double value, const Rcpp::List& ctx) {
  using namespace gpustats;
  const std::int64_t size = Rf_xlength(result);
  if (TYPEOF(result) == INTSXP) {
    std::int32_t* values = r::output_of<std::int32_t>(result, size).data;
    return r::on_host(ctx, [&](const CallContext& call) {
      parallel_fill(values, size, static_cast<int>(value), call);
    });
  }
  double* values = r::output_of<double>(result, size).data;
  return r::on_host(ctx,
                    [&](const CallContext& call) { parallel_fill(values, size, value, call); });
}
