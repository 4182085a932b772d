#include "density/condensed_tree.h"
#include "density/dbscan.h"
#include "density/spanning_tree.h"
#include "distance/distance.h"
#include "r_distance.h"
#include "r_hclust.h"

// The entry points for DBSCAN and HDBSCAN. `data` and `metric` are as for r::Distances. The stats
// have `faulty_point`, as in density/job.h.

// `rules` has the other fields of DbscanProblem. The stats also have `too_many_pairs`.
// [[Rcpp::export(rng = false)]]
Rcpp::List dbscan_cpp(SEXP clusters, SEXP data, const Rcpp::List& metric, const Rcpp::List& rules,
                      const Rcpp::List& ctx) {
  using namespace gpustats;
  const auto to = r::output_of<std::int32_t>(clusters, Rf_xlength(clusters));
  const r::Distances distances(data, to.size, metric, ctx);
  SEXP weights = rules["weights"];
  DbscanProblem problem{{},
                        Rcpp::as<double>(rules["radius"]),
                        Rcpp::as<double>(rules["min_weight"]),
                        weights == R_NilValue ? nullptr : r::values_of<double>(weights, to.size),
                        Rcpp::as<bool>(rules["takes_border_points"]),
                        static_cast<std::int64_t>(Rcpp::as<double>(rules["max_pairs"]))};
  DbscanResult result{};
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    problem.distances = distances.source();
    return run_with_source(problem.distances, call, [&] {
      result = compute_dbscan(device, problem, to, call);
      return result.stats;
    });
  });
  stats["faulty_point"] = result.faulty_point;
  stats["too_many_pairs"] = result.too_many_pairs;
  return stats;
}

// `found` has the `tree`, the `core_distances`, the `nodes` and `points` of the condensed tree, and
// `merge_nodes`. `rules` has `min_size`, `selection_height` and `checks_all`. The stats also have
// `node_count`.
// [[Rcpp::export(rng = false)]]
Rcpp::List hdbscan_cpp(const Rcpp::List& found, SEXP data, const Rcpp::List& metric,
                       const Rcpp::List& rules, const Rcpp::List& ctx) {
  using namespace gpustats;
  const std::int64_t size = Rf_xlength(found["core_distances"]);
  const auto integers = [&](const Rcpp::List& list, const char* name) {
    return r::output_of<std::int32_t>(list[name], size);
  };
  const auto doubles = [&](const Rcpp::List& list, const char* name) {
    return r::output_of<double>(list[name], size);
  };
  const CondensingRules condensing{Rcpp::as<int>(rules["min_size"]),
                                   Rcpp::as<double>(rules["selection_height"])};
  r::require_input(condensing.min_size >= 2 && condensing.min_size <= size, "a size of 2 or more");
  const r::Distances distances(data, size, metric, ctx);
  const Tree tree = r::tree_of(found["tree"], size);
  const Rcpp::List n = found["nodes"];
  const CondensedNodes nodes{integers(n, "first_child"), integers(n, "split_size"),
                             doubles(n, "birth"),        doubles(n, "death"),
                             doubles(n, "stability"),    doubles(n, "score"),
                             integers(n, "cluster")};
  const Rcpp::List p = found["points"];
  const CondensedPoints points{integers(p, "leaving_order"), integers(p, "node"),
                               doubles(p, "height"), doubles(p, "outlier_score")};
  const auto merge_nodes = r::output_of<std::int32_t>(found["merge_nodes"], size - 1);
  const auto core_distances = doubles(found, "core_distances");
  ReachabilityProblem problem{{}, condensing.min_size - 1, Rcpp::as<bool>(rules["checks_all"])};

  ReachabilityResult result{};
  std::int32_t node_count = 0;
  Rcpp::List stats = r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    problem.distances = distances.source();
    return run_with_source(problem.distances, call, [&] {
      result = compute_reachability_tree(device, problem, core_distances, tree, call);
      if (result.faulty_point == 0)
        node_count = condense(tree, condensing, nodes, points, merge_nodes);
      return result.stats;
    });
  });
  stats["faulty_point"] = result.faulty_point;
  stats["node_count"] = node_count;
  return stats;
}
