#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/correlation.h"
#include "core/granger.h"
#include "core/information.h"
#include "core/scan.h"
#include "core/significance.h"
#include "core/strong_pairs.h"
#include "r_run.h"

// The entry points for statistics of pairs of columns. r_run.h says what they have in common.

namespace gpustats::r {
namespace {

// `variables` is list(x, y, rows), as R/variables.R describes it.
Sample sample_of(const Rcpp::List& variables) {
  const Operand x = matrix_of(variables["x"]);
  SEXP y = variables["y"];
  Sample sample{x, y == R_NilValue ? x : matrix_of(y), y == R_NilValue, nullptr,
                static_cast<std::int32_t>(x.rows)};
  SEXP rows = variables["rows"];
  if (rows != R_NilValue) {
    sample.observations = Rf_length(rows);
    sample.rows = static_cast<const std::int32_t*>(operand_of(rows, sample.observations, 1).data);
  }
  return sample;
}

// `method` is the number of a Method.
Correlations correlations_of(const Rcpp::List& variables, int method, int gaps,
                             const Rcpp::List& run) {
  const Sample sample = sample_of(variables);
  return {sample, static_cast<Method>(method), plain_design(NA_REAL, sample.observations), gaps,
          arithmetic_of(run)};
}

}  // namespace
}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
std::vector<int> gaps_cpp(SEXP x, bool infinite, const Rcpp::List& run) {
  using namespace gpustats;
  const Operand columns = r::matrix_of(x);
  std::vector<int> counts;
  r::run_on_backend(run, [&](Backend& /*backend*/, const Call& call) {
    counts = count_gaps(columns, infinite, call);
    return Outcome{};
  });
  return counts;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List fill_cpp(SEXP result, double value, const Rcpp::List& run) {
  using namespace gpustats;
  return r::run_on_backend(run, [&](Backend& /*backend*/, const Call& call) {
    if (TYPEOF(result) == INTSXP) {
      fill_fresh(INTEGER(result), Rf_xlength(result), static_cast<int>(value), call);
    } else {
      fill_fresh(REAL(result), Rf_xlength(result), value, call);
    }
    return Outcome{};
  });
}

// The account has `no_deviation`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_cpp(SEXP result, const Rcpp::List& variables, int method, int gaps, bool pairwise,
                   bool covariance, const Rcpp::List& run) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(variables, method, gaps, run);
  wanted.design.covariance = covariance ? 1 : 0;
  CorrelationOutcome found{};
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    MemorySink sink(REAL(result), Rf_xlength(result));
    found = compute_correlations(backend, wanted, pairwise, sink, call);
    return found.outcome;
  });
  account["no_deviation"] = found.no_deviation;
  return account;
}

// Returns the number of columns of `basis` that it has filled.
// [[Rcpp::export(rng = false)]]
int basis_cpp(SEXP basis, SEXP covariates, const Rcpp::List& run) {
  using namespace gpustats;
  const Operand columns = r::matrix_of(covariates);
  int terms = 0;
  r::run_on_backend(run, [&](Backend& /*backend*/, const Call& call) {
    terms = write_basis(columns, REAL(basis), call);
    return Outcome{};
  });
  return terms;
}

// `adjustment` is described in R/covariates.R. `cuts` has the fields of Cuts, and then the fewest
// rows. `new_table(rows)` returns those of PairTable, and keeps them. The account has `too_many`,
// and each variable's RowVerdict in `verdicts`.
// [[Rcpp::export(rng = false)]]
Rcpp::List strong_pairs_cpp(const Rcpp::List& variables, int method, int gaps,
                            const Rcpp::List& adjustment, const std::vector<double>& cuts,
                            const Rcpp::Function& new_table, const Rcpp::List& run) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(variables, method, gaps, run);
  const Operand covariates = r::matrix_of(adjustment["columns"]);
  wanted.design.basis = REAL(adjustment["basis"]);
  wanted.design.terms = Rcpp::as<int>(adjustment["terms"]);
  wanted.design.covariates = static_cast<const double*>(covariates.data);
  wanted.design.covariate_count = static_cast<int>(covariates.columns);
  wanted.design.fewest_rows = static_cast<int>(cuts[3]);
  const auto allocate = [&](std::int64_t rows) {
    const Rcpp::RObject table = new_table(static_cast<double>(rows));
    const auto column = [&](int i) { return VECTOR_ELT(table, i); };
    return PairTable{INTEGER(column(0)), INTEGER(column(1)), REAL(column(2)), INTEGER(column(3)),
                     REAL(column(4))};
  };
  StrongOutcome found{};
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    found = compute_strong_pairs(
        backend, wanted,
        {cuts[0], static_cast<std::int64_t>(cuts[1]), static_cast<std::int64_t>(cuts[2])}, allocate,
        call);
    return found.outcome;
  });
  std::vector<int> verdicts(found.variables.size());
  std::transform(found.variables.begin(), found.variables.end(), verdicts.begin(),
                 [](const Variable& variable) { return static_cast<int>(variable.verdict); });
  account["too_many"] = found.too_many;
  account["verdicts"] = verdicts;
  return account;
}

// `correlations` and `counts` are doubles. The account has `beyond_one`.
// [[Rcpp::export(rng = false)]]
Rcpp::List t_cpp(SEXP result, SEXP correlations, SEXP counts, const Rcpp::List& run) {
  using namespace gpustats;
  const Operand coefficients = r::operand_of(correlations, Rf_xlength(correlations), 1);
  const Operand rows = r::operand_of(counts, Rf_xlength(counts), 1);
  bool beyond_one = false;
  Rcpp::List account = r::run_on_backend(run, [&](Backend& /*backend*/, const Call& call) {
    beyond_one = t_statistics(coefficients, rows, REAL(result), call);
    return Outcome{};
  });
  account["beyond_one"] = beyond_one;
  return account;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List information_cpp(SEXP result, const Rcpp::List& variables, int bins, int order,
                           const Rcpp::List& run) {
  using namespace gpustats;
  const Sample sample = r::sample_of(variables);
  Design design = plain_design(NA_REAL, sample.observations);
  design.terms = order;
  design.bins = bins;
  return r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    MemorySink sink(REAL(result), Rf_xlength(result));
    return compute_information(backend, sample, design, sink, call);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List granger_cpp(SEXP statistics, SEXP p_values, const Rcpp::List& variables, int lag,
                       const Rcpp::List& run) {
  using namespace gpustats;
  const Sample sample = r::sample_of(variables);
  return r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    MemorySink sink(REAL(statistics), Rf_xlength(statistics));
    return compute_granger(backend, sample, lag, sink, REAL(p_values), call);
  });
}
