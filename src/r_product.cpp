#include <optional>

#include "pairwise/product.h"
#include "r_call.h"

// The entry points for matrix products. Each factor is list(values, dim, transposed), and `terms`
// is NULL, or from count_sparse_terms_cpp() for a product of the entries alone.

namespace gpustats::r {
namespace {

PairwiseProblem product_of(const Rcpp::List& a, const Rcpp::List& b, const Rcpp::List& ctx) {
  const auto stored = [](const Rcpp::List& factor) {
    SEXP values = factor["values"];
    if (TYPEOF(values) == VECSXP) return sparse_of(values);
    const Rcpp::IntegerVector dim = factor["dim"];
    require_input(dim.size() == 2, "a matrix");
    return view_of(values, dim[0], dim[1]);
  };
  MatrixView left = stored(a);
  const bool shared = left.is_sparse() && SEXP(a["values"]) == SEXP(b["values"]);
  MatrixView right = shared ? left : stored(b);
  if (Rcpp::as<bool>(a["transposed"])) left = left.transposed();
  if (!Rcpp::as<bool>(b["transposed"])) right = right.transposed();
  require_input(left.columns == right.columns, "factors that conform");
  return {left, right, left.same_as(right) ? Layout::symmetric : Layout::dense, arithmetic_of(ctx)};
}

void require_sparse_factor(const PairwiseProblem& problem) {
  require_input(problem.left.is_sparse() || problem.right.is_sparse(), "a sparse factor");
}

std::optional<double> terms_of(SEXP terms, const PairwiseProblem& problem) {
  if (terms == R_NilValue) return std::nullopt;
  require_sparse_factor(problem);
  return Rcpp::as<double>(terms);
}

}  // namespace
}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
double count_sparse_terms_cpp(const Rcpp::List& a, const Rcpp::List& b, const Rcpp::List& ctx) {
  using namespace gpustats;
  const PairwiseProblem problem = r::product_of(a, b, ctx);
  r::require_sparse_factor(problem);
  double terms = 0;
  r::on_host(ctx, [&](const CallContext& call) { terms = count_sparse_terms(problem, call); });
  return terms;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List product_cpp(SEXP result, const Rcpp::List& a, const Rcpp::List& b, SEXP terms,
                       const Rcpp::List& ctx) {
  using namespace gpustats;
  const PairwiseProblem problem = r::product_of(a, b, ctx);
  const std::optional<double> sparse_terms = r::terms_of(terms, problem);
  MemorySink sink = r::sink_of(result, problem.shape().size());
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_product(device, problem, sparse_terms, NA_REAL, sink, call);
  });
}

// Adds a product of finite factors to `sums` in place, on the CPU.
// [[Rcpp::export(rng = false)]]
Rcpp::List add_product_cpp(SEXP sums, const Rcpp::List& a, const Rcpp::List& b, SEXP terms,
                           const Rcpp::List& ctx) {
  using namespace gpustats;
  const PairwiseProblem problem = r::product_of(a, b, ctx);
  const std::optional<double> sparse_terms = r::terms_of(terms, problem);
  const auto output = r::output_of<double>(sums, problem.shape().size());
  r::require_input(output.size > 0 && problem.inner_dim() > 0, "factors that are not empty");
  return r::run_on_device(ctx, [&](const Device& /*device*/, const CallContext& call) {
    return add_product(problem, sparse_terms, output.data, call);
  });
}
