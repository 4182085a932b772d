#include "kmeans/kmeans.h"
#include "r_call.h"

// The entry point for k-means.

// `start` is the first centres if `trials` is 0. Otherwise each of its columns has the draws of one
// start. The stats have `fit`, with the fields of Clustering and the total sum of squares.
// [[Rcpp::export(rng = false)]]
Rcpp::List kmeans_cpp(SEXP points, SEXP start, int trials, int max_iterations,
                      const Rcpp::List& ctx) {
  using namespace gpustats;
  using Rcpp::Named;
  const MatrixView given = r::matrix_of(start);
  const auto* values = r::values_of<double>(start, given.rows * given.columns);
  const bool draws = trials > 0;
  const KmeansProblem job{r::matrix_of(points),
                          draws ? given.rows / trials : given.rows,
                          max_iterations,
                          draws ? nullptr : values,
                          draws ? values : nullptr,
                          trials,
                          draws ? given.columns : 1,
                          r::arithmetic_of(ctx),
                          NA_REAL};
  r::require_input(job.clusters > 0 && job.clusters <= job.points.rows &&
                       (draws || given.columns == job.points.columns),
                   "centres that suit the points");
  KmeansResult found{};
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    found = compute_kmeans(device, job, call);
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
