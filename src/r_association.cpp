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
Sample sample_of(const Rcpp::List& variables) {
  const Operand x = matrix_of(variables["x"]);
  SEXP y = variables["y"];
  Sample sample{x, y == R_NilValue ? x : matrix_of(y), y == R_NilValue, nullptr,
                static_cast<std::int32_t>(x.rows)};
  require_input(sample.y.rows == x.rows, "variables with the same rows");
  SEXP rows = variables["rows"];
  if (rows != R_NilValue) {
    sample.observations = Rf_length(rows);
    sample.rows = integers_of(rows, sample.observations);
    require_input(std::all_of(sample.rows, sample.rows + sample.observations,
                              [&](std::int32_t row) { return row >= 1 && row <= x.rows; }),
                  "rows within the variables");
  }
  return sample;
}

// `job` has `variables`, `method` and `gaps`.
Correlations correlations_of(const Rcpp::List& job, const Rcpp::List& run) {
  const Sample sample = sample_of(job["variables"]);
  const auto name = Rcpp::as<std::string>(job["method"]);
  const Method method = name == "pearson"    ? Method::pearson
                        : name == "spearman" ? Method::spearman
                                             : Method::kendall;
  return {sample, method, plain_design(NA_REAL, sample.observations), Rcpp::as<int>(job["gaps"]),
          arithmetic_of(run)};
}

using Shelf = Rcpp::XPtr<std::unique_ptr<Records>>;

// A job in parts has a `shelf`, on which its first part leaves the records. Others have NULL.
template <class Use>
auto with_records(const Correlations& wanted, SEXP shelf, const Call& call, Use use) {
  if (shelf == R_NilValue) return use(wanted.records(call));
  std::unique_ptr<Records>& records = *Shelf(shelf);
  if (!records) records.reset(new Records(wanted.records(call)));
  return use(*records);
}

}  // namespace
}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
SEXP new_shelf_cpp() { return gpustats::r::Shelf(new std::unique_ptr<gpustats::Records>()); }

// R does not know how much a shelf holds, and so is in no hurry to collect it.
// [[Rcpp::export(rng = false)]]
void clear_shelf_cpp(SEXP shelf) { gpustats::r::Shelf(shelf)->reset(); }

// [[Rcpp::export(rng = false)]]
std::vector<int> gaps_cpp(SEXP x, bool infinite, const Rcpp::List& run) {
  using namespace gpustats;
  const Operand columns = r::matrix_of(x);
  std::vector<int> counts;
  r::on_host(run, [&](const Call& call) { counts = count_gaps(columns, infinite, call); });
  return counts;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List fill_cpp(SEXP result, double value, const Rcpp::List& run) {
  using namespace gpustats;
  const std::int64_t size = Rf_xlength(result);
  if (TYPEOF(result) == INTSXP) {
    std::int32_t* values = r::integers_of(result, size);
    return r::on_host(
        run, [&](const Call& call) { fill_fresh(values, size, static_cast<int>(value), call); });
  }
  double* values = r::doubles_of(result, size);
  return r::on_host(run, [&](const Call& call) { fill_fresh(values, size, value, call); });
}

// A span of the columns of `job`, which correlation_job() makes. If it is `symmetric`, they start
// on the diagonal. The account has `no_deviation`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_cpp(SEXP result, const Rcpp::List& job, bool symmetric,
                   const std::vector<double>& span, SEXP shelf, const Rcpp::List& run) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(job, run);
  wanted.design.covariance = Rcpp::as<int>(job["covariance"]);
  const CorrelationCells cells{r::range_of(span, wanted.sample.y.columns),
                               symmetric ? Layout::symmetric : Layout::dense,
                               Rcpp::as<bool>(job["pairwise"])};
  const std::int64_t size =
      cells.columns.count * (wanted.sample.x.columns - (symmetric ? cells.columns.first : 0));
  MemorySink sink(r::doubles_of(result, size), size);
  CorrelationOutcome found{};
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    found = r::with_records(wanted, shelf, call, [&](const Records& records) {
      return compute_correlations(backend, wanted, records, cells, sink, call);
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
  const Operand columns = r::matrix_of(covariates);
  r::doubles_of(covariates, columns.rows * columns.columns);
  double* values = r::doubles_of(basis, columns.rows * (columns.columns + 1));
  int terms = 0;
  r::on_host(run, [&](const Call& call) { terms = write_basis(columns, values, call); });
  return terms;
}

// For a span of the columns of x. `job` also has an `adjustment`, as R/covariates.R describes it,
// and in `cuts` the fields of Cuts and then the fewest rows. `new_table(rows)` returns those of
// PairTable, and keeps them. The account has `too_many`, and each variable's RowVerdict in
// `verdicts`.
// [[Rcpp::export(rng = false)]]
Rcpp::List strong_pairs_cpp(const Rcpp::List& job, const std::vector<double>& span, SEXP shelf,
                            const Rcpp::Function& new_table, const Rcpp::List& run) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(job, run);
  const Rcpp::List adjustment = job["adjustment"];
  const auto cuts = Rcpp::as<std::vector<double>>(job["cuts"]);
  const Operand covariates = r::matrix_of(adjustment["columns"]);
  const std::int64_t observations = wanted.sample.observations;
  const Range columns = r::range_of(span, wanted.sample.x.columns);
  r::require_input(cuts.size() == 4, "four cuts");
  wanted.design.terms = Rcpp::as<int>(adjustment["terms"]);
  wanted.design.basis = r::doubles_of(adjustment["basis"], observations * wanted.design.terms);
  wanted.design.covariates =
      r::doubles_of(adjustment["columns"], observations * covariates.columns);
  wanted.design.covariate_count = static_cast<int>(covariates.columns);
  wanted.design.fewest_rows = static_cast<int>(cuts[3]);
  const auto allocate = [&](std::int64_t rows) {
    const Rcpp::List table = new_table(static_cast<double>(rows));
    return PairTable{r::integers_of(table["i"], rows), r::integers_of(table["j"], rows),
                     r::doubles_of(table["r"], rows), r::integers_of(table["n"], rows),
                     r::doubles_of(table["p.value"], rows)};
  };
  StrongOutcome found{};
  std::vector<int> verdicts;
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    found = r::with_records(wanted, shelf, call, [&](const Records& records) {
      for (const Variable& one : records.variables())
        verdicts.push_back(static_cast<int>(one.verdict));
      return compute_strong_pairs(
          backend, wanted, records, columns,
          {cuts[0], static_cast<std::int64_t>(cuts[1]), static_cast<std::int64_t>(cuts[2])},
          allocate, call);
    });
    return found.outcome;
  });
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
  r::require_input(coefficients.element == Element::float64 && rows.element == Element::float64 &&
                       (rows.rows == 1 || rows.rows == coefficients.rows),
                   "doubles, with one count or one for each correlation");
  double* values = r::doubles_of(result, coefficients.rows);
  bool beyond_one = false;
  Rcpp::List account = r::on_host(
      run, [&](const Call& call) { beyond_one = t_statistics(coefficients, rows, values, call); });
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
  const std::int64_t size = sample.x.columns * sample.y.columns;
  MemorySink sink(r::doubles_of(result, size), size);
  return r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    return compute_information(backend, sample, design, sink, call);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List granger_cpp(SEXP statistics, SEXP p_values, const Rcpp::List& variables, int lag,
                       const Rcpp::List& run) {
  using namespace gpustats;
  const Sample sample = r::sample_of(variables);
  const std::int64_t size = sample.x.columns * sample.y.columns;
  MemorySink sink(r::doubles_of(statistics, size), size);
  double* tails = r::doubles_of(p_values, size);
  return r::run_on_backend(run, [&](Backend& backend, const Call& call) {
    return compute_granger(backend, sample, lag, sink, tails, call);
  });
}
