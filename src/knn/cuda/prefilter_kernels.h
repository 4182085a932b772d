#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "knn/cells.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"
#include "knn/shortlist.h"
#include "runtime/cuda/for_each_index.h"

// The prefilter on the GPU: its arrays, its functors for for_each_index(), and the launchers of its
// tuned kernels, each of which queues its work on a stream and returns.

namespace gpustats::cuda {

// Points are stored in tiles. References are searched or skipped a tile at a time, by a block of
// queries. The members of each cell are padded to whole tiles or blocks.
constexpr std::int32_t kTilePoints = 128;
constexpr std::int32_t kBlockQueries = 256;
// In half precision, a score's terms are padded to a multiple of this.
constexpr std::int32_t kHalfTermsStep = 32;

// The references, or a batch of the queries, by their position in the search.
struct PrefilterPoints {
  const double* rows;          // stored by row, each with its row norm if the metric has one
  const std::int32_t* row_at;  // -1 in the padding
  std::int64_t count;          // of positions
  std::int32_t terms;
  bool in_halves;
  void* values;         // u of knn/prefilter_bound.h
  float* half_squares;  // h, and NaN in the padding
  float* slacks;

  // A tile of floats is stored by column.
  [[nodiscard]] GPUSTATS_INLINE float& float_at(std::int64_t position, std::int64_t k) const {
    const std::int64_t within = position % kTilePoints;
    return static_cast<float*>(values)[(position - within) * terms + k * kTilePoints + within];
  }
  // So is one of halves, with 8 neighbouring columns in each element.
  [[nodiscard]] GPUSTATS_INLINE std::uint16_t& half_at(std::int64_t position,
                                                       std::int64_t k) const {
    const std::int64_t within = position % kTilePoints;
    const std::int64_t in_tile = (k / 8 * kTilePoints + within) * 8 + k % 8;
    return static_cast<std::uint16_t*>(values)[(position - within) * terms + in_tile];
  }
  [[nodiscard]] GPUSTATS_INLINE PointBound bound(std::int64_t position) const {
    return {half_squares[position], slacks[position]};
  }
};

// What each query of a batch has found so far. One whose count exceeds `capacity` has overflowed.
// It then has a threshold of NaN, which nothing passes, and a negative radius, as the padding has.
struct QueryStates {
  double* radii;
  float* thresholds;
  std::int32_t* counts;   // of its candidates
  std::int32_t* offered;  // how many of those its heap has seen
  Candidate* candidates;  // these two have a column for each element of a Shortlist
  float* heaps;
  std::int32_t capacity;
};

// The search for one batch of queries. The lists are indexed by the queries' rows.
struct Search {
  PrefilterFrame frame;
  PrefilterPoints references;
  PrefilterPoints queries;
  QueryStates states;
  TopKLists lists;

  [[nodiscard]] GPUSTATS_INLINE Shortlist shortlist(std::int64_t query) const {
    return {states.candidates + query, states.heaps + query, lists.length, queries.count};
  }
  // A radius that is NaN, or no lower than before, is ignored.
  GPUSTATS_INLINE void lower_radius(std::int64_t query, double radius) const {
    if (!(radius < states.radii[query])) return;
    states.radii[query] = radius;
    states.thresholds[query] = queries.bound(query).threshold(radius);
  }
  GPUSTATS_INLINE void abandon(std::int64_t query) const {
    states.radii[query] = -1;
    states.thresholds[query] = kNotANumber<float>;
  }
  // For a query whose candidates have all gone into its list, which ends at `last_distance`.
  template <class Metric>
  GPUSTATS_INLINE void finish_refining(std::int64_t query, double last_distance) const {
    states.counts[query] = states.offered[query] = 0;
    lower_radius(query, frame.radius_of(Metric::squared_radius(last_distance, frame.columns)));
  }
};

// Fills in `values`, `half_squares` and `slacks`, for each position.
template <class Metric>
struct MakePrefilterPoints {
  PrefilterPoints points;
  PrefilterFrame frame;

  GPUSTATS_INLINE void operator()(std::int64_t position) const {
    // The padding gets the values of row 0, which its h of NaN makes harmless.
    const std::int64_t index = points.row_at[position];
    const std::int64_t length = frame.columns + Metric::kRowNorms;
    const double* row = points.rows + (index < 0 ? 0 : index) * length;
    const double scale = Metric::prefilter_scale(row[length - 1], frame.columns);
    const PointBound bound =
        points.in_halves
            ? frame.to_point<HalfFormat>(row, scale, points.terms,
                                         [&](int k, float value) {
                                           points.half_at(position, k) = HalfFormat::encode(value);
                                         })
            : frame.to_point<FloatFormat>(row, scale, points.terms, [&](int k, float value) {
                points.float_at(position, k) = value;
              });
    points.half_squares[position] = index < 0 ? kNotANumber<float> : bound.half_square;
    points.slacks[position] = bound.slack;
  }
};

// Fills the top-k lists with sentinels.
struct ClearLists {
  TopKLists lists;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    lists.neighbours[i] = Neighbour::sentinel(lists.missing);
  }
};

// Gives each query no candidates, and a threshold that every reference passes.
struct StartQueries {
  Search search;

  GPUSTATS_INLINE void operator()(std::int64_t query) const {
    search.states.radii[query] = kInfinity;
    search.states.thresholds[query] = -kFloatInfinity;
    search.states.counts[query] = search.states.offered[query] = 0;
    const Shortlist list = search.shortlist(query);
    for (std::int32_t i = 0; i < list.k; ++i) list.heap[i * list.stride] = -kFloatInfinity;
    if (search.queries.row_at[query] < 0) search.abandon(query);
  }
};

// The tiles that each block of queries searches in one round: those of `ranks` that it cannot skip.
struct Round {
  Range ranks;
  std::int32_t* counts;
  std::int32_t* tiles;  // room for ranks.count of them in each block

  [[nodiscard]] GPUSTATS_INLINE std::int32_t* tiles_of(std::int64_t block) const {
    return tiles + block * ranks.count;
  }
};

// Lowers each query's radius by the scores of its new candidates, and drops those beyond it.
struct PruneCandidates {
  Search search;

  GPUSTATS_INLINE void operator()(std::int64_t query) const {
    const QueryStates& states = search.states;
    const std::int32_t count = states.counts[query];
    if (count > states.capacity) return search.abandon(query);
    if (count == states.offered[query]) return;
    const Shortlist list = search.shortlist(query);
    for (std::int32_t i = states.offered[query]; i < count; ++i) {
      list.offer(least_score(list[i].score, search.references.slacks[list[i].position]));
    }
    search.lower_radius(query,
                        search.frame.radius_of(search.queries.bound(query), list.kth_score()));
    states.counts[query] = states.offered[query] = list.prune(count, states.thresholds[query]);
  }
};

// Both add to each query's candidates the references of the round's tiles that pass its threshold.
void launch_float_prefilter(const Search& search, const Round& round, cudaStream_t stream);
void launch_half_prefilter(const Search& search, const Round& round, cudaStream_t stream);
// Whether the current device can run launch_half_prefilter(). It must be asked first.
bool prepare_half_prefilter();

// For each query that has at least `min_candidates`, moves them into its top-k list, by their exact
// distances.
void launch_refine(const DistanceJob& job, const Search& search, int min_candidates,
                   cudaStream_t stream);

}  // namespace gpustats::cuda
