#include "density/dbscan.h"

#include <vector>

#include "density/disjoint_sets.h"
#include "density/job.h"
#include "runtime/offset_sink.h"

namespace gpustats {
namespace {

// The pairs come in any order, and so their sums have any rounding. A point may therefore lack a
// share of 1e-12 of the weight, lest ten weights of 0.1 fall short of 1.
std::vector<bool> find_core_points(const DbscanProblem& problem, const OffsetSink& pairs,
                                   TaskGroup& tasks) {
  const std::int64_t points = problem.distances.points;
  const auto weight_of = [&](std::int64_t i) {
    return problem.weights == nullptr ? 1 : problem.weights[i];
  };
  std::vector<long double> sums(points);
  pairs.for_each(points, tasks, [&](std::int32_t i, std::int32_t j) {
    sums[i] += weight_of(j);
    sums[j] += weight_of(i);
  });
  std::vector<bool> is_core(points);
  for (std::int64_t i = 0; i < points; ++i) {
    is_core[i] = sums[i] + weight_of(i) >= problem.min_weight * (1 - 1e-12);
  }
  return is_core;
}

void write_clusters(const DbscanProblem& problem, const OffsetSink& pairs,
                    OutputView<std::int32_t> clusters, TaskGroup& tasks) {
  const std::int64_t points = problem.distances.points;
  const std::vector<bool> is_core = find_core_points(problem, pairs, tasks);
  DisjointSets sets(points);
  pairs.for_each(points, tasks, [&](std::int32_t i, std::int32_t j) {
    if (is_core[i] && is_core[j]) sets.unite(i, j);
  });
  for (std::int32_t point = 0, count = 0; point < points; ++point) {
    const std::int32_t root = sets.find(point);
    clusters[point] = !is_core[point] ? 0 : root == point ? ++count : clusters[root];
  }
  if (!problem.takes_border_points) return;
  pairs.for_each(points, tasks, [&](std::int32_t i, std::int32_t j) {
    if (is_core[i] == is_core[j]) return;
    const std::int32_t reached_by = clusters[is_core[i] ? i : j];
    std::int32_t& border = clusters[is_core[i] ? j : i];
    if (border == 0 || reached_by < border) border = reached_by;
  });
}

}  // namespace

DbscanResult compute_dbscan(const Device& device, const DbscanProblem& problem,
                            OutputView<std::int32_t> clusters, const CallContext& call) {
  DbscanResult result{};
  OffsetSink pairs(problem.max_pairs);
  const RadiusJob job{problem.distances, problem.radius, {&result.faulty_point, 1}};
  try {
    if (problem.distances.points > 1) result.stats = device.run(job, pairs, call);
  } catch (const TooMany&) {
    result.too_many_pairs = true;
    return result;
  }
  SubProgress ending(call, 1, 1);
  TaskGroup tasks(ending.call());
  if (result.faulty_point == 0) write_clusters(problem, pairs, clusters, tasks);
  return result;
}

}  // namespace gpustats
