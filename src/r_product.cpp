#include "pairwise/product.h"
#include "r_call.h"

// The entry point for matrix products.

namespace gpustats::r {
namespace {

MatrixView factor_of(const Rcpp::List& factor) {
  const Rcpp::IntegerVector dim = factor["dim"];
  require_input(dim.size() == 2, "a matrix");
  const MatrixView operand = view_of(factor["values"], dim[0], dim[1]);
  return Rcpp::as<bool>(factor["transposed"]) ? operand.transposed() : operand;
}

}  // namespace
}  // namespace gpustats::r

// Each factor is list(values, dim, transposed).
// [[Rcpp::export(rng = false)]]
Rcpp::List product_cpp(SEXP result, const Rcpp::List& a, const Rcpp::List& b,
                       const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView left = r::factor_of(a);
  const MatrixView right = r::factor_of(b).transposed();
  const Layout layout = left.same_as(right) ? Layout::symmetric : Layout::dense;
  const PairwiseProblem problem{left, right, layout, r::arithmetic_of(ctx)};
  r::require_input(left.columns == right.columns, "factors that conform");
  MemorySink sink = r::sink_of(result, problem.shape().size());
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_product(device, problem, NA_REAL, sink, call);
  });
}
