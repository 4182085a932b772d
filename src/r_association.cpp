#include "r_association.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "association/cor_pairs.h"
#include "association/cor_permutations.h"
#include "association/correlation.h"
#include "association/granger.h"
#include "association/mutual_information.h"
#include "association/p_values.h"
#include "association/row_t_tests.h"
#include "association/spread.h"
#include "matrix/inspect.h"
#include "pairwise/symmetric.h"
#include "r_distance.h"

// The entry points for statistics of pairs of columns.

namespace gpustats::r {

Inputs inputs_of(const Rcpp::List& variables) {
  const MatrixView x = matrix_or_frame_of(variables["x"]);
  SEXP y = variables["y"];
  Inputs inputs{x, y == R_NilValue ? x : matrix_or_frame_of(y), y == R_NilValue, nullptr,
                static_cast<std::int32_t>(x.rows)};
  require_input(inputs.y.rows == x.rows, "variables with the same rows");
  SEXP rows = variables["rows"];
  if (rows != R_NilValue) {
    inputs.observations = Rf_length(rows);
    inputs.rows = values_of<std::int32_t>(rows, inputs.observations);
    require_input(std::all_of(inputs.rows, inputs.rows + inputs.observations,
                              [&](std::int32_t row) { return row >= 1 && row <= x.rows; }),
                  "rows within the variables");
  }
  return inputs;
}

Correlations correlations_of(const Rcpp::List& args, const Rcpp::List& ctx) {
  const Inputs inputs = inputs_of(args["variables"]);
  const auto method = enum_named<CorMethod>(args["method"], {{"pearson", CorMethod::pearson},
                                                             {"spearman", CorMethod::spearman},
                                                             {"kendall", CorMethod::kendall},
                                                             {"bicor", CorMethod::bicor}});
  StatParams params = plain_params(NA_REAL, inputs.observations);
  if (method == CorMethod::bicor) {
    params.max_outliers = Rcpp::as<double>(args["max_outliers"]);
    require_input(params.max_outliers >= 0 && params.max_outliers <= 1, "a share of outliers");
  }
  return {inputs, method, params, Rcpp::as<int>(args["max_missing"]), arithmetic_of(ctx)};
}

namespace {

using Cache = Rcpp::XPtr<std::unique_ptr<CorrelationColumns>>;

// Calls `use` with the prepared columns. A computation in chunks has a `cache`, in which its first
// chunk leaves them for the others. Otherwise `cache` is NULL.
template <class Use>
auto with_prepared(const Correlations& wanted, SEXP cache, const CallContext& call, Use use) {
  if (cache == R_NilValue) return use(CorrelationColumns(wanted, call));
  std::unique_ptr<CorrelationColumns>& prepared = *Cache(cache);
  if (!prepared) prepared = std::make_unique<CorrelationColumns>(wanted, call);
  prepared->rebind(wanted);
  return use(*prepared);
}

}  // namespace
}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
SEXP new_cache_cpp() {
  return gpustats::r::Cache(new std::unique_ptr<gpustats::CorrelationColumns>());
}

// Frees the prepared columns now. R does not know their size, and so is in no hurry to collect a
// cache.
// [[Rcpp::export(rng = false)]]
void clear_cache_cpp(SEXP cache) { gpustats::r::Cache(cache)->reset(); }

// The number of values in each column that are NA or NaN, or with `infinite` not finite.
// [[Rcpp::export(rng = false)]]
std::vector<int> count_missing_cpp(SEXP x, bool infinite, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView columns = r::matrix_or_frame_of(x);
  std::vector<int> counts;
  r::on_host(ctx,
             [&](const CallContext& call) { counts = count_missing(columns, infinite, call); });
  return counts;
}

// list(constant, zero_mad): the numbers of the `variables` with each Spread. With `by_row`, they
// are the rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List without_spread_cpp(const Rcpp::List& variables, bool by_row, const Rcpp::List& ctx) {
  using namespace gpustats;
  Inputs inputs = r::inputs_of(variables);
  if (by_row)
    inputs = {
        inputs.x.transposed(), {}, true, nullptr, static_cast<std::int32_t>(inputs.x.columns)};
  std::vector<Spread> spreads;
  r::on_host(ctx, [&](const CallContext& call) { spreads = find_spreads(inputs, call); });
  return Rcpp::List::create(Rcpp::Named("constant") = r::positions_of(spreads, Spread::none),
                            Rcpp::Named("zero_mad") = r::positions_of(spreads, Spread::zero_mad));
}

// Computes a range of the columns of a correlation or covariance matrix. `job` is from
// correlation_job() in R/assoc-cor.R. If `symmetric`, the rows start at the diagonal of the range's
// first column. The stats have `no_deviation`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_cpp(SEXP result, const Rcpp::List& job, bool symmetric,
                   const std::vector<double>& range, SEXP cache, const Rcpp::List& ctx) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(job, ctx);
  wanted.params.covariance = Rcpp::as<int>(job["covariance"]);
  const ColumnSelection selection{r::range_of(range, wanted.inputs.y.columns),
                                  symmetric ? Layout::symmetric : Layout::dense,
                                  Rcpp::as<bool>(job["pairwise"])};
  const std::int64_t size = selection.columns.count *
                            (wanted.inputs.x.columns - (symmetric ? selection.columns.first : 0));
  MemorySink sink = r::sink_of(result, size);
  CorrelationResult found{};
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    found = r::with_prepared(wanted, cache, call, [&](const CorrelationColumns& prepared) {
      return compute_correlations(device, prepared, selection, sink, call);
    });
    return found.stats;
  });
  stats["no_deviation"] = found.no_deviation;
  return stats;
}

// Writes the correlations of device arrays whose columns are centred and have norm 1. `y` is NULL
// for the pairs within `x`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_of_units_cpp(SEXP result, SEXP x, SEXP y, const Rcpp::List& ctx) {
  using namespace gpustats;
  const bool within = y == R_NilValue;
  const auto [left, right] = r::matrices_of(x, within ? x : y);
  r::require_input(left.space == MemorySpace::device && right.space == MemorySpace::device &&
                       left.rows == right.rows && left.rows * left.columns * right.columns > 0,
                   "device arrays with the same rows");
  const AssociationJob job{{left.transposed(), right.transposed(),
                            within ? Layout::symmetric : Layout::dense, DType::float64},
                           plain_params(NA_REAL, static_cast<std::int32_t>(left.rows)),
                           PairStatistic::inner_product};
  MemorySink sink = r::sink_of(result, left.columns * right.columns);
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    const RunStats stats = device.run(job, sink, call);
    finish_symmetric(job.problem, stats, sink.values(), call);
    const std::int64_t order = within ? job.problem.left.rows : 0;
    for (std::int64_t j = 0; j < order; ++j) sink.values()[j * order + j] = 1;
    return stats;
  });
}

// Writes an orthonormal basis of the intercept and the covariates. Returns its number of columns.
// [[Rcpp::export(rng = false)]]
int covariate_basis_cpp(SEXP basis, SEXP covariates, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView columns = r::matrix_of(covariates);
  r::values_of<double>(covariates, columns.rows * columns.columns);
  double* values = r::output_of<double>(basis, columns.rows * (columns.columns + 1)).data;
  int terms = 0;
  r::on_host(ctx, [&](const CallContext& call) { terms = write_basis(columns, values, call); });
  return terms;
}

// Finds the correlated pairs of a range of the columns of x. `job` also has an `adjustment`, as
// R/assoc-covariates.R describes it, and `limits`. `new_table` is as for r::LateOutputs. The stats
// have `too_many`, the variables' `norms`, and in `left_out` their positions_by_status().
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_pairs_cpp(const Rcpp::List& job, const std::vector<double>& range, SEXP cache,
                         const Rcpp::Function& new_table, const Rcpp::List& ctx) {
  using namespace gpustats;
  Correlations wanted = r::correlations_of(job, ctx);
  const Rcpp::List adjustment = job["adjustment"];
  const Rcpp::NumericVector given = job["limits"];
  const PairLimits limits{given["threshold"], static_cast<std::int64_t>(given["top"]),
                          static_cast<std::int64_t>(given["max_pairs"])};
  const MatrixView covariates = r::matrix_of(adjustment["columns"]);
  const std::int64_t observations = wanted.inputs.observations;
  const Range columns = r::range_of(range, wanted.inputs.x.columns);
  wanted.params.terms = Rcpp::as<int>(adjustment["terms"]);
  wanted.params.basis =
      r::values_of<double>(adjustment["basis"], observations * wanted.params.terms);
  wanted.params.covariates =
      r::values_of<double>(adjustment["columns"], observations * covariates.columns);
  wanted.params.covariate_count = static_cast<int>(covariates.columns);
  wanted.params.min_rows = static_cast<int>(given["min_n"]);
  const r::LateOutputs table(new_table);
  CorPairsResult found{};
  std::vector<RowStatus> statuses;
  std::vector<double> norms;
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    found = r::with_prepared(wanted, cache, call, [&](const CorrelationColumns& prepared) {
      for (const ColumnInfo& one : prepared.variables()) {
        statuses.push_back(one.status);
        norms.push_back(one.norm);
      }
      return compute_cor_pairs(device, prepared, columns, limits, table.allocator(), call);
    });
    return found.stats;
  });
  stats["too_many"] = found.too_many;
  stats["left_out"] = r::positions_by_status(statuses);
  stats["norms"] = norms;
  return stats;
}

// Fills `result`, a list of `coefficients`, `p.value` and `p.adjusted`. `job` is as for cor_cpp(),
// with dense variables and no missing values. The stats have `no_deviation`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cor_perm_cpp(const Rcpp::List& result, const Rcpp::List& job, SEXP orders,
                        const Rcpp::List& ctx) {
  using namespace gpustats;
  const Correlations wanted = r::correlations_of(job, ctx);
  const Inputs& inputs = wanted.inputs;
  const Permutations permutations = r::permutations_of(orders, inputs.observations);
  const std::int64_t size = inputs.x.columns * inputs.y.columns;
  r::require_input(wanted.statistic() == PairStatistic::inner_product && !inputs.x.is_sparse() &&
                       !inputs.y.is_sparse() && size > 0 && permutations.count > 0,
                   "dense and complete variables, and a permutation");
  MemorySink coefficients = r::sink_of(result["coefficients"], size);
  const PermutedPValues p{r::output_of<double>(result["p.value"], size),
                          r::output_of<double>(result["p.adjusted"], size), NA_REAL};
  CorrelationResult found{};
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    found = permute_correlations(device, wanted, permutations, coefficients, p, call);
    return found.stats;
  });
  stats["no_deviation"] = found.no_deviation;
  return stats;
}

// Fills `result`, a list of the columns of gpuRowTtest()'s result. `group` has 1 or 2 for each
// column of `x`. `orders` may have no columns.
// [[Rcpp::export(rng = false)]]
Rcpp::List row_t_tests_cpp(const Rcpp::List& result, SEXP x, SEXP group, bool pooled, SEXP orders,
                           const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView rows = r::matrix_of(x);
  const RowTests tests{rows, r::values_of<std::int32_t>(group, rows.columns), pooled,
                       r::permutations_of(orders, rows.columns)};
  r::require_input(rows.rows > 0 && tests.has_enough(tests.group_sizes()), "rows, and two groups");
  const auto column = [&](const char* name) {
    return r::output_of<double>(result[name], rows.rows);
  };
  RowTestTable table{column("mean1"), column("mean2"),   column("statistic"),
                     column("df"),    column("p.value"), {{}, {}, NA_REAL}};
  if (tests.permutations.count > 0)
    table.permuted = {column("p.perm"), column("p.adjusted"), NA_REAL};
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_row_tests(device, tests, table, call);
  });
}

// `correlations` and `counts` are doubles. The stats have `beyond_one`.
// [[Rcpp::export(rng = false)]]
Rcpp::List t_statistics_cpp(SEXP result, SEXP correlations, SEXP counts, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView coefficients = r::view_of(correlations, Rf_xlength(correlations), 1);
  const MatrixView rows = r::view_of(counts, Rf_xlength(counts), 1);
  r::require_input(coefficients.dtype == DType::float64 && rows.dtype == DType::float64 &&
                       (rows.rows == 1 || rows.rows == coefficients.rows),
                   "doubles, with one count or one for each correlation");
  double* values = r::output_of<double>(result, coefficients.rows).data;
  bool beyond_one = false;
  Rcpp::List stats = r::on_host(ctx, [&](const CallContext& call) {
    beyond_one = t_statistics(coefficients, rows, values, call);
  });
  stats["beyond_one"] = beyond_one;
  return stats;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List mutual_information_cpp(SEXP result, const Rcpp::List& variables, int bins, int order,
                                  const Rcpp::List& ctx) {
  using namespace gpustats;
  const Inputs inputs = r::inputs_of(variables);
  StatParams params = plain_params(NA_REAL, inputs.observations);
  params.terms = order;
  params.bins = bins;
  const std::int64_t size = inputs.x.columns * inputs.y.columns;
  MemorySink sink = r::sink_of(result, size);
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_mutual_information(device, inputs, params, sink, call);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List granger_cpp(SEXP statistics, SEXP p_values, const Rcpp::List& variables, int lag,
                       const Rcpp::List& ctx) {
  using namespace gpustats;
  const Inputs inputs = r::inputs_of(variables);
  const std::int64_t size = inputs.x.columns * inputs.y.columns;
  MemorySink sink = r::sink_of(statistics, size);
  const auto p_output = r::output_of<double>(p_values, size);
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_granger(device, inputs, lag, sink, p_output, call);
  });
}
