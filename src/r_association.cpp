#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "association/cor_pairs.h"
#include "association/correlation.h"
#include "association/granger.h"
#include "association/mutual_information.h"
#include "association/p_values.h"
#include "matrix/inspect.h"
#include "r_bridge.h"
#include "r_run.h"

// The entry points for statistics of pairs of columns. r_run.h says what they have in common.

namespace gpustats::r {
namespace {

// `variables` is list(x, y, rows), as R/variables.R describes it.
Inputs inputs_of(const Rcpp::List& variables) {
  const MatrixView x = matrix_of(variables["x"]);
  SEXP y = variables["y"];
  Inputs inputs{x, y == R_NilValue ? x : matrix_of(y), y == R_NilValue, nullptr,
                static_cast<std::int32_t>(x.rows)};
  require_input(inputs.y.rows == x.rows, "variables with the same rows");
  SEXP rows = variables["rows"];
  if (rows != R_NilValue) {
    inputs.observations = Rf_length(rows);
    inputs.rows = integers_of(rows, inputs.observations);
    require_input(std::all_of(inputs.rows, inputs.rows + inputs.observations,
                              [&](std::int32_t row) { return row >= 1 && row <= x.rows; }),
                  "rows within the variables");
  }
  return inputs;
}

// `job` has `variables`, `method` and `missing_count`.
Correlations correlations_of(const Rcpp::List& job, const Rcpp::List& run) {
  const Inputs inputs = inputs_of(job["variables"]);
  const auto name = Rcpp::as<std::string>(job["method"]);
  const CorMethod method = name == "pearson"    ? CorMethod::pearson
                           : name == "spearman" ? CorMethod::spearman
                                                : CorMethod::kendall;
  return {inputs, method, plain_params(NA_REAL, inputs.observations), Rcpp::as<int>(job["gaps"]),
          arithmetic_of(run)};
}

using Cache = Rcpp::XPtr<std::unique_ptr<PreparedColumns>>;

// A job in parts has a `cache`, on which its first part leaves the records. Others have NULL.
template <class Use>
auto with_prepared(const Correlations& wanted, SEXP cache, const CallContext& call, Use use) {
  if (cache == R_NilValue) return use(wanted.prepared(call));
  std::unique_ptr<PreparedColumns>& prepared = *Cache(cache);
  if (!prepared) prepared.reset(new PreparedColumns(wanted.prepared(call)));
  return use(*prepared);
}

}  // namespace
}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
SEXP new_shelf_cpp() {
  return gpustats::r::Cache(new std::unique_ptr<gpustats::PreparedColumns>());
}

// R does not know how much a shelf holds, and so is in no hurry to collect it.
// [[Rcpp::export(rng = false)]]
void clear_shelf_cpp(SEXP cache) { gpustats::r::Cache(cache)->reset(); }

// [[Rcpp::export(rng = false)]]
std::vector<int> gaps_cpp(SEXP x, bool infinite, const Rcpp::List& run) {
  using namespace gpustats;
  const MatrixView columns = r::matrix_of(x);
  std::vector<int> counts;
  r::on_host(run,
             [&](const CallContext& call) { counts = count_missing(columns, infinite, call); });
  return counts;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List fill_cpp(SEXP result, double value, const Rcpp::List& run) {
  using namespace gpustats;
  const std::int64_t size = Rf_xlength(result);
  if (TYPEOF(result) == INTSXP) {
    std::int32_t* values = r::integers_of(result, size);
    return r::on_host(run, [&](const CallContext& call) {
      fill_fresh(values, size, static_cast<int>(value), call);
    });
  }
  double* values = r::doubles_of(result, size);
  return r::on_host(run, [&](const CallContext& call) { fill_fresh(values, size, value, call); });
}

// A span of the columns of `job`, which correlation_job() makes. If it is `symmetric`, they start
// on the diagonal. The account has `no_deviation`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_cpp(SEXP result, const Rcpp::List& job, bool symmetric,
                   const std::vector<double>& span, SEXP cache, const Rcpp::List& run) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(job, run);
  wanted.params.covariance = Rcpp::as<int>(job["covariance"]);
  const CorrelationColumns part{r::range_of(span, wanted.inputs.y.columns),
                                symmetric ? Layout::symmetric : Layout::dense,
                                Rcpp::as<bool>(job["pairwise"])};
  const std::int64_t size =
      part.columns.count * (wanted.inputs.x.columns - (symmetric ? part.columns.first : 0));
  MemorySink sink(r::doubles_of(result, size), size);
  CorrelationOutcome found{};
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    found = r::with_prepared(wanted, cache, call, [&](const PreparedColumns& prepared) {
      return compute_correlations(backend, wanted, prepared, part, sink, call);
    });
    return found.outcome;
  });
  account["no_deviation"] = found.no_deviation;
  return account;
}

// Returns the number of columns of `basis` that it has filled.
// [[Rcpp::export(rng = false)]]
int basis_cpp(SEXP basis, SEXP covariates, const Rcpp::List& run) {
  using namespace gpustats;
  const MatrixView columns = r::matrix_of(covariates);
  r::doubles_of(covariates, columns.rows * columns.columns);
  double* values = r::doubles_of(basis, columns.rows * (columns.columns + 1));
  int terms = 0;
  r::on_host(run, [&](const CallContext& call) { terms = write_basis(columns, values, call); });
  return terms;
}

// For a span of the columns of x. `job` also has an `adjustment`, as R/covariates.R describes it,
// and in `limits` the fields of PairLimits and then the fewest rows. `new_table(rows)` returns
// those of PairTable, and keeps them. The account has `too_many`, and each variable's RowStatus in
// `statuses`.
// [[Rcpp::export(rng = false)]]
Rcpp::List strong_pairs_cpp(const Rcpp::List& job, const std::vector<double>& span, SEXP cache,
                            const Rcpp::Function& new_table, const Rcpp::List& run) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(job, run);
  const Rcpp::List adjustment = job["adjustment"];
  const auto limits = Rcpp::as<std::vector<double>>(job["cuts"]);
  const MatrixView covariates = r::matrix_of(adjustment["columns"]);
  const std::int64_t observations = wanted.inputs.observations;
  const Range columns = r::range_of(span, wanted.inputs.x.columns);
  r::require_input(limits.size() == 4, "four cuts");
  wanted.params.terms = Rcpp::as<int>(adjustment["terms"]);
  wanted.params.basis = r::doubles_of(adjustment["basis"], observations * wanted.params.terms);
  wanted.params.covariates =
      r::doubles_of(adjustment["columns"], observations * covariates.columns);
  wanted.params.covariate_count = static_cast<int>(covariates.columns);
  wanted.params.fewest_rows = static_cast<int>(limits[3]);
  const auto allocate = [&](std::int64_t rows) {
    const Rcpp::List table = new_table(static_cast<double>(rows));
    return PairTable{r::integers_of(table["i"], rows), r::integers_of(table["j"], rows),
                     r::doubles_of(table["r"], rows), r::integers_of(table["n"], rows),
                     r::doubles_of(table["p.value"], rows)};
  };
  CorPairsResult found{};
  std::vector<int> statuses;
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    found = r::with_prepared(wanted, cache, call, [&](const PreparedColumns& prepared) {
      for (const ColumnInfo& one : prepared.variables())
        statuses.push_back(static_cast<int>(one.status));
      return compute_cor_pairs(
          backend, wanted, prepared, columns,
          {limits[0], static_cast<std::int64_t>(limits[1]), static_cast<std::int64_t>(limits[2])},
          allocate, call);
    });
    return found.outcome;
  });
  account["too_many"] = found.too_many;
  account["verdicts"] = statuses;
  return account;
}

// `correlations` and `counts` are doubles. The account has `beyond_one`.
// [[Rcpp::export(rng = false)]]
Rcpp::List t_cpp(SEXP result, SEXP correlations, SEXP counts, const Rcpp::List& run) {
  using namespace gpustats;
  const MatrixView coefficients = r::view_of(correlations, Rf_xlength(correlations), 1);
  const MatrixView rows = r::view_of(counts, Rf_xlength(counts), 1);
  r::require_input(coefficients.dtype == DType::float64 && rows.dtype == DType::float64 &&
                       (rows.rows == 1 || rows.rows == coefficients.rows),
                   "doubles, with one count or one for each correlation");
  double* values = r::doubles_of(result, coefficients.rows);
  bool beyond_one = false;
  Rcpp::List account = r::on_host(run, [&](const CallContext& call) {
    beyond_one = t_statistics(coefficients, rows, values, call);
  });
  account["beyond_one"] = beyond_one;
  return account;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List information_cpp(SEXP result, const Rcpp::List& variables, int bins, int order,
                           const Rcpp::List& run) {
  using namespace gpustats;
  const Inputs inputs = r::inputs_of(variables);
  StatParams params = plain_params(NA_REAL, inputs.observations);
  params.terms = order;
  params.bins = bins;
  const std::int64_t size = inputs.x.columns * inputs.y.columns;
  MemorySink sink(r::doubles_of(result, size), size);
  return r::run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    return compute_mutual_information(backend, inputs, params, sink, call);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List granger_cpp(SEXP statistics, SEXP p_values, const Rcpp::List& variables, int lag,
                       const Rcpp::List& run) {
  using namespace gpustats;
  const Inputs inputs = r::inputs_of(variables);
  const std::int64_t size = inputs.x.columns * inputs.y.columns;
  MemorySink sink(r::doubles_of(statistics, size), size);
  double* tails = r::doubles_of(p_values, size);
  return r::run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    return compute_granger(backend, inputs, lag, sink, tails, call);
  });
}
