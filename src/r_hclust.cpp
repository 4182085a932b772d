#include "r_hclust.h"

#include <string>
#include <vector>

#include "r_distance.h"

// The entry point for hierarchical clustering.

namespace gpustats::r {
namespace {

// `linkage` is list(method, squares, beta).
Linkage linkage_of(const Rcpp::List& linkage) {
  const auto method = enum_named<LinkageMethod>(
      linkage["method"], {{"ward.D", LinkageMethod::ward},
                          {"single", LinkageMethod::single},
                          {"complete", LinkageMethod::complete},
                          {"average", LinkageMethod::average},
                          {"mcquitty", LinkageMethod::mcquitty},
                          {"median", LinkageMethod::median},
                          {"centroid", LinkageMethod::centroid},
                          {"flexible", LinkageMethod::flexible},
                          {"flexible group", LinkageMethod::flexible_group}});
  return {method, Rcpp::as<int>(linkage["squares"]), Rcpp::as<double>(linkage["beta"])};
}

}  // namespace
}  // namespace gpustats::r

// `data` and `metric` are as for r::Distances. The stats have `failure`: the index and the two
// slots of the merge that failed, counted from 1, or an index of 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List hclust_cpp(const Rcpp::List& tree, SEXP data, const Rcpp::List& metric,
                      const Rcpp::List& linkage, const std::vector<double>& sizes,
                      const Rcpp::List& ctx) {
  using namespace gpustats;
  const auto points = static_cast<std::int64_t>(sizes.size());
  const Tree outputs = r::tree_of(tree, points);
  const r::Distances distances(data, points, metric, ctx);
  const Linkage chosen = r::linkage_of(linkage);
  HclustResult found{};
  Rcpp::List stats =
      r::run_for_metric(metric, ctx, [&](const auto& device, const CallContext& call) {
        found = compute_hclust(device, {distances.source(), sizes.data(), chosen}, outputs, call);
        return found.stats;
      });
  stats["failure"] = Rcpp::NumericVector::create(
      found.failed_index + 1, found.failed_merge.first + 1, found.failed_merge.second + 1);
  return stats;
}
