// The kernels that find neighbours, as plain loops over the same bound.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/cuda/prefilter_kernels.h"
#include "settings.h"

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
  const int length = search.frame.columns + Metric::kRowNorms;
  const std::int64_t own_row = search.queries.row_at[query];
  for (int i = 0; i < search.states.counts[query]; ++i) {
    const std::int64_t row = search.references.row_at[search.shortlist(query)[i].position];
    push(search.lists, own_row,
         distance_between(metric, search.references.rows + row * length,
                          search.queries.rows + own_row * length, length, search.lists.missing),
         row);
  }
  search.finish_refining<Metric>(query, list_of(search.lists, own_row + 1)[-1].distance);
}

float decode(std::uint16_t half) {
  const std::uint32_t rest = half & 0x7fffU;
  const std::uint32_t bits = rest == 0 ? 0 : (rest + ((127U - 15U) << 10)) << 13;
  return bit_cast<float>((half & 0x8000U) << 16 | bits);
}

// The u of consecutive positions, one after another.
std::vector<float> read_points(const PrefilterPoints& points, Range positions) {
  std::vector<float> values;
  for (std::int64_t position = positions.first; position < positions.end(); ++position) {
    for (int k = 0; k < points.terms; ++k) {
      values.push_back(points.in_halves ? decode(points.half_at(position, k))
                                        : points.float_at(position, k));
    }
  }
  return values;
}

// Adds the terms in order, and after each addition keeps only the bits of `mask`.
void filter(const Search& search, const Round& round, std::uint32_t mask) {
  const int terms = search.queries.terms;
  for (std::int64_t block = 0; block < search.queries.count / kBlockQueries; ++block) {
    const auto queries = read_points(search.queries, {block * kBlockQueries, kBlockQueries});
    for (int slot = 0; slot < round.counts[block]; ++slot) {
      const std::int32_t first = round.tiles_of(block)[slot] * kTilePoints;
      const auto references = read_points(search.references, {first, kTilePoints});
      for (std::int64_t j = 0, query = block * kBlockQueries; j < kBlockQueries; ++j, ++query) {
        const float threshold = search.states.thresholds[query];
        const float* a = &queries[j * terms];
        for (std::int32_t i = 0; i < kTilePoints && is_number(threshold); ++i) {
          const float* b = &references[std::int64_t{i} * terms];
          float sum = -search.references.half_squares[first + i];
          for (int k = 0; k < search.frame.columns; ++k) {
            sum = bit_cast<float>(bit_cast<std::uint32_t>(sum + a[k] * b[k]) & mask);
          }
          std::int32_t& count = search.states.counts[query];
          if (sum >= threshold && count++ < search.states.capacity)
            search.shortlist(query)[count - 1] = {sum, first + i};
        }
      }
    }
  }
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

void launch_float_prefilter(const Search& search, const Round& round, cudaStream_t /*stream*/) {
  filter(search, round, ~0U);
}

// FAKE_CUDA_TENSOR_CORES is "none", or the number of low bits that their additions lose.
bool prepare_half_prefilter() { return setting("FAKE_CUDA_TENSOR_CORES", "") != "none"; }

void launch_half_prefilter(const Search& search, const Round& round, cudaStream_t /*stream*/) {
  filter(search, round, ~0U << std::stoi(setting("FAKE_CUDA_TENSOR_CORES", "1")));
}

void launch_refine(const DistanceJob& job, const Search& search, int min_candidates,
                   cudaStream_t /*stream*/) {
  Metrics::with_prefilter(job.metric, [&](const auto& metric) {
    for (std::int64_t query = 0; query < search.queries.count; ++query) {
      const int count = search.states.counts[query];
      if (count >= min_candidates && count <= search.states.capacity) refine(metric, search, query);
    }
  });
}

}  // namespace gpustats::cuda
