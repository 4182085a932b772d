// The kernels that find neighbours, as plain loops over the same bound.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"

namespace gpustats::cuda {
namespace {

Neighbour* list_of(const Lists& lists, std::int64_t query) {
  return lists.neighbours + query * lists.length;
}

void clear(const Lists& lists, std::int64_t query) {
  std::fill_n(list_of(lists, query), lists.length, Neighbour::nobody(lists.missing));
}

void offer(const Lists& lists, std::int64_t query, double distance, std::int64_t row) {
  const Neighbour offered{distance, static_cast<double>(row)};
  Neighbour* list = list_of(lists, query);
  for (int i = lists.length - 1; i >= 0 && offered.before(list[i]); --i) {
    if (i + 1 < lists.length) list[i + 1] = list[i];
    list[i] = offered;
  }
}

template <class Metric>
void refine(const Metric& metric, const Search& search, std::int64_t query) {
  const Shortlists& shortlists = search.shortlists;
  if (shortlists.counts[query] > shortlists.capacity) {
    shortlists.marks[query] = kNotANumber<float>;
    return;
  }
  const int length = search.queries.columns + Metric::kSummaries;
  for (int i = 0; i < shortlists.counts[query]; ++i) {
    const auto row = search.references.row_at(shortlists.places[query * shortlists.capacity + i]);
    offer(search.lists, query,
          distance_between(metric, search.references.rows + row * length,
                           search.queries.rows + query * length, length, search.lists.missing),
          row);
  }
  shortlists.counts[query] = 0;
  shortlists.marks[query] =
      pass_mark<Metric>(search.queries.half_squares[query],
                        list_of(search.lists, query + 1)[-1].distance, search.queries.columns);
}

}  // namespace

void launch_select(const Tile& tile, const double* values, Scores scores, const Lists& lists,
                   cudaStream_t /*stream*/) {
  for (std::int64_t query = tile.first_column; query < tile.columns().end(); ++query) {
    if (tile.first_row == 0) clear(lists, query);
    for (auto row = tile.first_row; row < tile.rows().end(); ++row)
      offer(lists, query, as_distance(*values++, scores, lists.missing), row);
  }
}

void launch_collect(const Tile& tile, const double* values, const Collection& collection,
                    cudaStream_t /*stream*/) {
  for (std::int64_t column = tile.first_column; column < tile.columns().end(); ++column) {
    for (auto row = tile.first_row; row < tile.rows().end(); ++row, ++values) {
      if (!collection.takes(*values, row, column)) continue;
      collection.offsets[(*collection.count)++] =
          static_cast<double>(tile.whole.offset(row, column));
    }
  }
}

void launch_embed(const DistanceJob& job, const Embedding& points, const double* centre,
                  cudaStream_t /*stream*/) {
  Metrics::with_embedded(job.metric, [&](auto metric) {
    for (std::int64_t place = 0; place < points.count; ++place) {
      points.half_squares[place] =
          embed_row<decltype(metric)>(points.rows + points.row_at(place) * job.pairing.depth(),
                                      points.columns, centre, points.values + place, points.padded);
    }
  });
}

void launch_reset(const Search& search, cudaStream_t /*stream*/) {
  for (std::int64_t query = 0; query < search.queries.count; ++query) {
    clear(search.lists, query);
    search.shortlists.marks[query] = -kFloatInfinity;
    search.shortlists.counts[query] = 0;
  }
}

void launch_filter(const Search& search, Range places, cudaStream_t /*stream*/) {
  const auto& [references, queries, shortlists, lists] = search;
  for (std::int64_t query = 0; query < queries.count; ++query) {
    for (auto place = places.first; place < std::min(places.end(), references.count); ++place) {
      float sum = -references.half_squares[place];
      for (int k = 0; k < queries.columns; ++k) {
        sum = std::fma(references.values[k * references.padded + place],
                       queries.values[k * queries.padded + query], sum);
      }
      if (sum >= shortlists.marks[query] && shortlists.counts[query]++ < shortlists.capacity) {
        shortlists.places[query * shortlists.capacity + shortlists.counts[query] - 1] =
            static_cast<std::int32_t>(place);
      }
    }
  }
}

void launch_refine(const DistanceJob& job, const Search& search, cudaStream_t /*stream*/) {
  Metrics::with_embedded(job.metric, [&](const auto& metric) {
    for (std::int64_t query = 0; query < search.queries.count; ++query)
      refine(metric, search, query);
  });
}

}  // namespace gpustats::cuda
