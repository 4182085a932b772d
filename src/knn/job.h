#pragma once

#include <cstdint>

#include "distance/job.h"
#include "knn/cells.h"
#include "knn/top_k.h"
#include "runtime/output.h"

namespace gpustats {

// The longest top-k list on a GPU. Four of them fit in a block's shared memory on every card.
constexpr std::int64_t kMaxDeviceK = 512;

// A k-nearest-neighbour search, from all the distances. knn/search.h has the faster ways. The rows
// of `right` are the queries, and the rows of `left` the references, of which there are at least
// `count`. The sink gets each query's top-k list: its `count` nearest references as Neighbours, the
// nearest first.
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

// The same search with the prefilter, which may leave queries unanswered: those with too many
// candidates, or all if the references do not fit on a GPU. Their lists in the sink are wrong.
struct PrefilterJob {
  static constexpr const char* kName = "prefilter";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  NeighbourJob search;
  Cells cells;
  OutputView<std::uint8_t> answered;  // set to 1 for each query that is
  OutputView<std::int32_t>
      in_halves;  // 1 asks for half precision, and is cleared if that is not used
};
static_assert(has_abi_size<PrefilterJob>(304));

bool suits_cpu_prefilter(const NeighbourJob& job);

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
RunStats run_on_cpu(const PrefilterJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const SparseNeighbourJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
