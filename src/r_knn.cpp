#include <string>
#include <vector>

#include "knn/knn.h"
#include "r_distance.h"

// The entry point for nearest neighbours.

// Finds the neighbours of a range of the queries: as many for each as `indices` has columns.
// [[Rcpp::export(rng = false)]]
Rcpp::List knn_cpp(SEXP indices, SEXP distances, SEXP x, SEXP query,
                   const std::vector<double>& range, const std::string& self,
                   const Rcpp::List& metric, const Rcpp::List& ctx) {
  using namespace gpustats;
  const NeighbourJob job{
      r::distance_job(r::matrix_of(x), r::matrix_of(query), Layout::dense, metric, ctx),
      r::matrix_of(indices).columns};
  const PairwiseProblem& problem = job.distances.problem;
  const auto role = r::enum_named<Self>(
      self, {{"absent", Self::absent}, {"left out", Self::left_out}, {"first", Self::first}});
  r::require_input(
      job.count > 0 && job.count + (role == Self::left_out ? 1 : 0) <= problem.left.rows,
      "no more neighbours than points");
  const Range queries = r::range_of(range, problem.right.rows);
  const NeighbourTable table{r::output_of<std::int32_t>(indices, queries.count * job.count),
                             r::output_of<double>(distances, queries.count * job.count)};
  return r::run_for_metric(metric, ctx, [&](const auto& device, const CallContext& call) {
    return compute_neighbours(device, job, queries, role, table, call);
  });
}
