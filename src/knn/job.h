#pragma once

#include <cstdint>

#include "distance/job.h"
#include "knn/top_k.h"

namespace gpustats {

// A k-nearest-neighbour search. The rows of `right` are the queries, and the rows of `left` the
// references, of which there are at least `count`. The sink gets each query's top-k list: its
// `count` nearest references as Neighbours, the nearest first.
struct NeighbourJob {
  static constexpr const char* kName = "knn";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceJob distances;  // with Layout::dense
  std::int64_t count;     // k

  [[nodiscard]] TopK top_k() const {
    return {distances.problem.shape(), count, Scores::distances, distances.missing};
  }
};
static_assert(has_abi_size<NeighbourJob>(176));

// The same search by the cosine metric, from the entries alone. The operands are in CSR form, with
// row norms. A pair's products are added in the order of the columns, and adding zero changes no
// sum, so the distances are those of the dense rows to the last bit.
struct SparseNeighbourJob {
  static constexpr const char* kName = "sparse_knn";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  NeighbourJob search;
  double terms_per_pair;  // the mean number of columns in which a pair both have entries

  // The operands without their row norms.
  [[nodiscard]] PairwiseProblem products() const {
    const auto& [left, right, layout, arithmetic] = search.distances.problem;
    const Range columns{0, left.columns - 1};
    return {left.some_columns(columns), right.some_columns(columns), layout, arithmetic};
  }
};
static_assert(has_abi_size<SparseNeighbourJob>(184));

RunStats run_on_cpu(const NeighbourJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const SparseNeighbourJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
