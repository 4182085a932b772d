#include "kmeans/kmeans.h"
#include "r_call.h"

// The entry point for k-means.

// If `trials` is 0, `start` holds the initial centres. Otherwise each of its columns holds the
// uniform random numbers of one k-means++ start, `trials` for each centre. The stats have `fit`,
// with the fields of Clustering and the total sum of squares.
// [[Rcpp::export(rng = false)]]
Rcpp::List kmeans_cpp(SEXP points, SEXP start, int trials, int max_iterations,
                      const Rcpp::List& ctx) {
  using namespace gpustats;
  using Rcpp::Named;
  const MatrixView given = r::matrix_of(start);
  const auto* values = r::values_of<double>(start, given.rows * given.columns);
  const bool draws = trials > 0;
  const KmeansProblem problem{r::matrix_of(points),
                              draws ? given.rows / trials : given.rows,
                              max_iterations,
                              draws ? nullptr : values,
                              draws ? values : nullptr,
                              trials,
                              draws ? given.columns : 1,
                              r::arithmetic_of(ctx),
                              NA_REAL};
  r::require_input(problem.clusters > 0 && problem.clusters <= problem.points.rows &&
                       (draws || given.columns == problem.points.columns),
                   "centres that suit the points");
  KmeansResult found{};
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    found = compute_kmeans(device, problem, call);
    return found.stats;
  });
  const Clustering& best = found.best;
  stats["fit"] =
      Rcpp::List::create(Named("cluster") = best.cluster, Named("centres") = best.centres,
                         Named("within") = best.within, Named("sizes") = best.sizes,
                         Named("iterations") = static_cast<double>(best.iterations),
                         Named("reseeded") = best.reseeded, Named("total") = found.total);
  return stats;
}
