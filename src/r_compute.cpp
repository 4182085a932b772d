#include <cstdint>
#include <string>
#include <vector>

#include "association/cor_distances.h"
#include "distance/metrics.h"
#include "distance/transform_rows.h"
#include "hclust/hclust.h"
#include "kmeans/kmeans.h"
#include "knn/knn.h"
#include "pairwise/pairwise.h"
#include "r_bridge.h"
#include "r_run.h"
#include "runtime/memory_sink.h"

// The entry points that compute. r_run.h says what they have in common.

namespace gpustats::r {
namespace {

MatrixView factor_of(const Rcpp::List& factor) {
  const Rcpp::IntegerVector dim = factor["dim"];
  require_input(dim.size() == 2, "a matrix");
  const MatrixView operand = view_of(factor["values"], dim[0], dim[1]);
  return Rcpp::as<bool>(factor["transposed"]) ? operand.transposed() : operand;
}

// run_on_backend() for a job of distances. `metric` may be empty.
Rcpp::List run_for_metric(const Rcpp::List& metric, const Rcpp::List& run,
                          const std::function<Outcome(Backend&, const CallContext&)>& compute) {
  if (metric.size() == 0 || !Rcpp::as<bool>(metric["pairwise"]))
    return run_on_backend(run, compute);
  return run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    PairwiseDistances pairwise(backend);
    Outcome outcome = compute(pairwise, call);
    outcome.warns = pairwise.no_deviation();
    return outcome;
  });
}

}  // namespace
}  // namespace gpustats::r

// A double or integer vector that is not initialised, so that all threads can share its first
// touch. R may jump out of here, so nothing in this function has a destructor.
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

// What R needs to know of each metric, by name.
// [[Rcpp::export(rng = false)]]
Rcpp::List metrics_cpp() {
  using namespace gpustats;
  using Rcpp::Named;
  struct Facts {
    const char* name;
    int cost;
    RowTransform transform;
    int columns;
    int row_norms;
    const char* rule;
    const char* degenerate_message;
    IntegerSum sum_kind;
    bool single;
    bool has_prefilter;
  };
  std::vector<Facts> all;
  Metrics::for_each([&](auto m) {
    all.push_back({m.kName, m.kCost, m.kRowTransform, m.kColumns, m.kRowNorms, m.kRequirement,
                   m.kDegenerateMessage, m.kIntegerSum, m.kSingle != SinglePrecision::never,
                   m.kHasPrefilter});
  });
  Rcpp::List metrics;
  for (const Facts& facts : all) {
    metrics.push_back(
        Rcpp::List::create(Named("name") = facts.name, Named("cost") = facts.cost,
                           Named("checks") = facts.transform != RowTransform::none,
                           Named("rewrites") = facts.transform == RowTransform::rewrite,
                           Named("columns") = facts.columns, Named("summaries") = facts.row_norms,
                           Named("rule") = facts.rule,
                           Named("degeneracy") = facts.degenerate_message,
                           Named("reduces") = facts.sum_kind != IntegerSum::none,
                           Named("presences") = facts.sum_kind == IntegerSum::presences,
                           Named("single") = facts.single, Named("embeds") = facts.has_prefilter),
        facts.name);
  }
  return metrics;
}

// Returns each row's RowStatus, as a number. `result` is used only if the metric rewrites rows.
// [[Rcpp::export(rng = false)]]
std::vector<int> prepare_cpp(SEXP result, SEXP points, const std::string& metric,
                             const Rcpp::List& run) {
  using namespace gpustats;
  const MatrixView x = r::matrix_of(points);
  const std::int64_t size = x.rows * transformed_length(metric, x.columns);
  double* transformed = r::doubles_of(result, size);
  std::vector<int> statuses;
  r::on_host(run, [&](const CallContext& call) {
    const MemorySink huge_pages(transformed, size);
    for (const RowStatus status : transform_rows(metric, x, huge_pages.values(), call)) {
      statuses.push_back(static_cast<int>(status));
    }
  });
  return statuses;
}

// A span of the result's columns. If `y` is NULL, the pairs are those within `x`: `packed`, or else
// a square with zeros on its diagonal.
// [[Rcpp::export(rng = false)]]
Rcpp::List dist_cpp(SEXP result, SEXP x, SEXP y, bool packed, const std::vector<double>& span,
                    const Rcpp::List& metric, const Rcpp::List& run) {
  using namespace gpustats;
  const bool within = y == R_NilValue;
  const DistanceJob job = r::distance_job(r::matrix_of(x), r::matrix_of(within ? x : y),
                                          packed ? Layout::packed : Layout::dense, metric, run);
  const Range columns = r::range_of(span, job.problem.right.rows);
  const std::int64_t size = job.problem.for_columns(columns).shape().size();
  MemorySink sink(r::doubles_of(result, size), size);
  return r::run_for_metric(metric, run, [&](Backend& backend, const CallContext& call) {
    const Outcome outcome = compute_distances(backend, job, columns, sink, call);
    for (std::int64_t j = 0; within && !packed && j < columns.count; ++j) {
      sink.values()[j * job.problem.left.rows + columns.first + j] = 0;
    }
    return outcome;
  });
}

// Each factor is list(values, dim, transposed).
// [[Rcpp::export(rng = false)]]
Rcpp::List product_cpp(SEXP result, const Rcpp::List& a, const Rcpp::List& b,
                       const Rcpp::List& run) {
  using namespace gpustats;
  const MatrixView left = r::factor_of(a);
  const MatrixView right = r::factor_of(b).transposed();
  const Layout layout = left.same_as(right) ? Layout::symmetric : Layout::dense;
  const PairwiseProblem job{left, right, layout, r::arithmetic_of(run)};
  r::require_input(left.columns == right.columns, "factors that conform");
  MemorySink sink(r::doubles_of(result, job.shape().size()), job.shape().size());
  return r::run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    return compute_product(backend, job, NA_REAL, sink, call);
  });
}

// For a span of the queries. `self` is the number of a Self.
// [[Rcpp::export(rng = false)]]
Rcpp::List knn_cpp(SEXP indices, SEXP distances, SEXP x, SEXP query,
                   const std::vector<double>& span, int self, const Rcpp::List& metric,
                   const Rcpp::List& run) {
  using namespace gpustats;
  const NeighbourJob job{
      r::distance_job(r::matrix_of(x), r::matrix_of(query), Layout::dense, metric, run),
      r::matrix_of(indices).columns};
  const PairwiseProblem& problem = job.distances.problem;
  const auto role = static_cast<Self>(self);
  r::require_input(
      job.count > 0 && job.count + (role == Self::left_out ? 1 : 0) <= problem.left.rows,
      "no more neighbours than points");
  const Range queries = r::range_of(span, problem.right.rows);
  const NeighbourTable table{r::integers_of(indices, queries.count * job.count),
                             r::doubles_of(distances, queries.count * job.count)};
  return r::run_for_metric(metric, run, [&](Backend& backend, const CallContext& call) {
    return compute_neighbours(backend, job, queries, role, table, call);
  });
}

// `data` is points, or distances if `metric` is empty. `linkage` is list(rule, squares, beta).
// The account has `failure`: the step and the two slots of TreeOutcome, counted from 1.
// [[Rcpp::export(rng = false)]]
Rcpp::List hclust_cpp(const Rcpp::List& tree, SEXP data, const Rcpp::List& metric,
                      const Rcpp::List& linkage, const std::vector<double>& sizes,
                      const Rcpp::List& run) {
  using namespace gpustats;
  HclustJob job{{},
                {},
                static_cast<std::int64_t>(sizes.size()),
                sizes.data(),
                {static_cast<LinkageMethod>(Rcpp::as<int>(linkage["rule"])),
                 Rcpp::as<int>(linkage["squares"]), Rcpp::as<double>(linkage["beta"])}};
  if (metric.size() == 0) {
    job.given = r::view_of(data, job.shape().size(), 1);
  } else {
    const MatrixView x = r::matrix_of(data);
    r::require_input(x.rows == job.points, "a size for each point");
    job.distances = r::distance_job(x, x, Layout::packed, metric, run);
  }
  const Tree parts{r::integers_of(tree["merge"], 2 * (job.points - 1)),
                   r::doubles_of(tree["height"], job.points - 1),
                   r::integers_of(tree["order"], job.points)};
  TreeOutcome found{};
  Rcpp::List account =
      r::run_for_metric(metric, run, [&](Backend& backend, const CallContext& call) {
        found = compute_hclust(backend, job, parts, call);
        return found.outcome;
      });
  account["failure"] = Rcpp::NumericVector::create(
      found.failed_index + 1, found.failed_merge.first + 1, found.failed_merge.second + 1);
  return account;
}

// `start` is the first centres if `trials` is 0. Otherwise each of its columns has the draws of one
// start. The account has `fit`, with the fields of Clustering and the total sum of squares.
// [[Rcpp::export(rng = false)]]
Rcpp::List kmeans_cpp(SEXP points, SEXP start, int trials, int max_iterations,
                      const Rcpp::List& run) {
  using namespace gpustats;
  using Rcpp::Named;
  const MatrixView given = r::matrix_of(start);
  const double* values = r::doubles_of(start, given.rows * given.columns);
  const bool draws = trials > 0;
  const KmeansJob job{r::matrix_of(points),
                      draws ? given.rows / trials : given.rows,
                      max_iterations,
                      draws ? nullptr : values,
                      draws ? values : nullptr,
                      trials,
                      draws ? given.columns : 1,
                      r::arithmetic_of(run),
                      NA_REAL};
  r::require_input(job.clusters > 0 && job.clusters <= job.points.rows &&
                       (draws || given.columns == job.points.columns),
                   "centres that suit the points");
  KmeansOutcome found{};
  Rcpp::List account = r::run_on_backend(run, [&](Backend& backend, const CallContext& call) {
    found = compute_kmeans(backend, job, call);
    return found.outcome;
  });
  const Clustering& best = found.best;
  account["fit"] =
      Rcpp::List::create(Named("cluster") = best.cluster, Named("centres") = best.centres,
                         Named("within") = best.within, Named("sizes") = best.sizes,
                         Named("iterations") = static_cast<double>(best.iterations),
                         Named("refilled") = best.reseeded, Named("total") = found.total);
  return account;
}
