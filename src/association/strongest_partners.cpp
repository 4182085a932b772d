#include "association/strongest_partners.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "association/host_statistic.h"
#include "distance/metrics_elementwise.h"
#include "knn/prefilter_bound.h"
#include "knn/search.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

constexpr std::int64_t kMaxNegatedBytes = 256 * kMiB;
constexpr std::int64_t kListsPerTask = 256;

NeighbourJob search_for(const AssociationJob& job, const MatrixView& queries, std::int64_t top) {
  const PairwiseProblem problem{job.problem.left, queries, Layout::dense, DType::float64};
  return {{problem, SquaredEuclidean::kName, 0, job.params.missing}, top};
}

// Replaces `list` by the nearest of both lists. A partner is in both only if its r is near 0.
void merge_lists(Neighbour* list, const Neighbour* other, std::int64_t top) {
  std::vector<Neighbour> both(list, list + top);
  both.insert(both.end(), other, other + top);
  std::sort(both.begin(), both.end(), [](const Neighbour& a, const Neighbour& b) {
    return a.index != b.index ? a.index < b.index : a.before(b);
  });
  const auto end =
      std::unique(both.begin(), both.end(),
                  [](const Neighbour& a, const Neighbour& b) { return a.index == b.index; });
  std::partial_sort_copy(both.begin(), end, list, list + top,
                         [](const Neighbour& a, const Neighbour& b) { return a.before(b); });
}

}  // namespace

bool suits_neighbour_search(const Device& device, const AssociationJob& job, std::int64_t top) {
  const auto& [left, right, layout, arithmetic] = job.problem;
  return device.cuda() != nullptr && job.statistic == PairStatistic::inner_product &&
         !left.is_sparse() && !right.is_sparse() && left.columns <= HalfFormat::kMaxColumns &&
         suits_gpu_prefilter(search_for(job, right, top));
}

RunStats find_strongest_as_neighbours(const Device& device, const AssociationJob& job,
                                      std::int64_t top, Neighbour* lists, const CallContext& call) {
  const MatrixView& queries = job.problem.right;
  const NeighbourSearch search{device};
  MemorySink sink(reinterpret_cast<double*>(lists), queries.rows * top * kValuesIn<Neighbour>);
  RunStats stats =
      search.run(search_for(job, queries, top), sink, SubProgress(call, 0, 0.5).call());

  SubProgress second_half(call, 0.5, 1);
  const std::int64_t length = queries.columns;
  const Chunks batches(queries.rows, kMaxNegatedBytes / (length * kBytes<double>));
  const HostBuffer<double> negated(batches.at(0).count * length);
  HostBuffer<Neighbour> others(batches.at(0).count * top);
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    SubProgress progress(second_half.call(), batch, queries.rows);
    const Chunks chunks(batch.count, kListsPerTask);
    const auto for_each_query = [&](const std::function<void(std::int64_t)>& visit) {
      TaskGroup(progress.call()).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
        for (auto i = chunks.at(chunk).first; i < chunks.at(chunk).end(); ++i) visit(i);
      });
    };
    for_each_query([&](std::int64_t i) {
      const double* from = column_at(queries, batch.first + i);
      std::transform(from, from + length, negated.data() + i * length, std::negate<>());
    });
    const MatrixView opposite = host_matrix(negated.data(), length, batch.count).transposed();
    stats.add(search.run(search_for(job, opposite, top), others.sink(), progress.call()));
    for_each_query([&](std::int64_t i) {
      merge_lists(lists + (batch.first + i) * top, others.data() + i * top, top);
    });
  }
  stats.prefiltered = 0;
  stats.path = ComputePath::doubles;
  return stats;
}

}  // namespace gpustats
