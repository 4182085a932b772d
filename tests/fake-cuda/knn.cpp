// The kernels that find neighbours, as plain loops over the same bound.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"

namespace gpustats::cuda {
namespace {

Neighbour* list_of(const TopKLists& lists, std::int64_t query) {
  return lists.neighbours + query * lists.length;
}

void clear(const TopKLists& lists, std::int64_t query) {
  std::fill_n(list_of(lists, query), lists.length, Neighbour::sentinel(lists.missing));
}

void push(const TopKLists& lists, std::int64_t query, double distance, std::int64_t row) {
  const Neighbour candidate{distance, static_cast<double>(row)};
  Neighbour* list = list_of(lists, query);
  for (int i = lists.length - 1; i >= 0 && candidate.before(list[i]); --i) {
    if (i + 1 < lists.length) list[i + 1] = list[i];
    list[i] = candidate;
  }
}

template <class Metric>
void refine(const Metric& metric, const Search& search, std::int64_t query) {
  const Candidates& candidates = search.candidates;
  if (candidates.counts[query] > candidates.capacity) {
    candidates.thresholds[query] = kNotANumber<float>;
    return;
  }
  const int length = search.queries.columns + Metric::kRowNorms;
  for (int i = 0; i < candidates.counts[query]; ++i) {
    const auto row =
        search.references.row_at(candidates.positions[query * candidates.capacity + i]);
    push(search.lists, query,
         distance_between(metric, search.references.rows + row * length,
                          search.queries.rows + query * length, length, search.lists.missing),
         row);
  }
  candidates.counts[query] = 0;
  candidates.thresholds[query] =
      pass_threshold<Metric>(search.queries.half_squares[query],
                             list_of(search.lists, query + 1)[-1].distance, search.queries.columns);
}

}  // namespace

void launch_top_k(const Tile& tile, const double* values, Scores scores, const TopKLists& lists,
                  cudaStream_t /*stream*/) {
  for (std::int64_t query = tile.first_column; query < tile.columns().end(); ++query) {
    if (tile.first_row == 0) clear(lists, query);
    for (auto row = tile.first_row; row < tile.rows().end(); ++row)
      push(lists, query, as_distance(*values++, scores, lists.missing), row);
  }
}

void launch_prefilter(const Search& search, Range positions, cudaStream_t /*stream*/) {
  const auto& [references, queries, candidates, lists] = search;
  for (std::int64_t query = 0; query < queries.count; ++query) {
    for (auto position = positions.first; position < std::min(positions.end(), references.count);
         ++position) {
      float sum = -references.half_squares[position];
      for (int k = 0; k < queries.columns; ++k) {
        sum = std::fma(references.values[k * references.padded + position],
                       queries.values[k * queries.padded + query], sum);
      }
      if (sum >= candidates.thresholds[query] && candidates.counts[query]++ < candidates.capacity) {
        candidates.positions[query * candidates.capacity + candidates.counts[query] - 1] =
            static_cast<std::int32_t>(position);
      }
    }
  }
}

void launch_refine(const DistanceJob& job, const Search& search, cudaStream_t /*stream*/) {
  Metrics::with_prefilter(job.metric, [&](const auto& metric) {
    for (std::int64_t query = 0; query < search.queries.count; ++query)
      refine(metric, search, query);
  });
}

}  // namespace gpustats::cuda
