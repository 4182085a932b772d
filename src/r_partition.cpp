#include <algorithm>
#include <set>
#include <vector>

#include "distance/distance.h"
#include "partition/pam.h"
#include "r_distance.h"

// The entry points for silhouettes and PAM. `data` and `metric` are as for r::Distances.

namespace gpustats::r {
namespace {

// The outputs in a list from new_silhouettes() in R/cluster-silhouette.R.
Silhouettes silhouettes_of(const Rcpp::List& found, std::int64_t size, bool has_extremes) {
  const auto doubles = [&](const char* name) { return output_of<double>(found[name], size); };
  const OutputView<double> none{};
  return {doubles("within"), doubles("between"), output_of<std::int32_t>(found["neighbour"], size),
          has_extremes ? doubles("farthest_within") : none,
          has_extremes ? doubles("nearest_outside") : none};
}

bool are_within(const std::int32_t* values, std::int64_t size, std::int64_t highest) {
  return std::all_of(values, values + size,
                     [&](std::int32_t value) { return value >= 1 && value <= highest; });
}

}  // namespace
}  // namespace gpustats::r

// `labels` and `cluster_counts` are as in Clusterings.
// [[Rcpp::export(rng = false)]]
Rcpp::List silhouette_cpp(const Rcpp::List& found, SEXP data, const Rcpp::List& metric, SEXP labels,
                          const std::vector<int>& cluster_counts, const Rcpp::List& ctx) {
  using namespace gpustats;
  const std::int64_t points = r::matrix_of(labels).rows;
  const auto count = static_cast<std::int32_t>(cluster_counts.size());
  r::require_input(points >= 2 && count >= 1 && points * count <= INT32_MAX, "some clusterings");
  const Clusterings clusterings{r::values_of<std::int32_t>(labels, points * count),
                                cluster_counts.data(), count};
  for (std::int32_t i = 0; i < count; ++i) {
    r::require_input(cluster_counts[i] <= points &&
                         r::are_within(clusterings.labels + i * points, points, cluster_counts[i]),
                     "labels from 1 to the number of clusters");
  }
  const r::Distances distances(data, points, metric, ctx);
  const Silhouettes to = r::silhouettes_of(found, points * count, false);
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    DistanceSource source = distances.source();
    return run_with_source(
        source, call, [&] { return compute_silhouettes(device, source, clusterings, to, call); });
  });
}

// `found` has the fields of PamOutputs, whose `silhouettes` may be NULL. `starts` has a column for
// each of PamProblem::starts. The stats have `faulty_point`, counted from 1, or 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List pam_cpp(const Rcpp::List& found, SEXP data, const Rcpp::List& metric, SEXP starts,
                   bool swaps, const Rcpp::List& ctx) {
  using namespace gpustats;
  const std::int64_t points = Rf_xlength(found["clusters"]);
  const MatrixView start_shape = r::matrix_of(starts);
  const std::int64_t k = start_shape.rows;
  r::require_input(k >= 1 && k < points, "fewer medoids than points");
  const auto* given = r::values_of<std::int32_t>(starts, k * start_shape.columns);
  for (const auto* start = given; start < given + k * start_shape.columns; start += k) {
    r::require_input(r::are_within(start, k, points) &&
                         static_cast<std::int64_t>(std::set(start, start + k).size()) == k,
                     "different points as medoids");
  }
  const r::Distances distances(data, points, metric, ctx);
  const PamOutputs to{r::output_of<std::int32_t>(found["medoids"], k),
                      r::output_of<std::int32_t>(found["clusters"], points),
                      r::output_of<double>(found["distances"], points),
                      r::output_of<double>(found["objectives"], 2),
                      Rf_isNull(found["silhouettes"]) == TRUE
                          ? Silhouettes{}
                          : r::silhouettes_of(found["silhouettes"], points, true)};
  PamResult result{};
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    PamProblem problem{distances.source(), static_cast<std::int32_t>(k), swaps, given,
                       start_shape.columns};
    return run_with_source(problem.distances, call, [&] {
      result = compute_pam(device, problem, to, call);
      return result.stats;
    });
  });
  stats["faulty_point"] = result.faulty_point;
  return stats;
}
