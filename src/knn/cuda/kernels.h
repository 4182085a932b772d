#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/portability.h"
#include "distance/metrics_transformed.h"
#include "knn/job.h"
#include "knn/neighbour.h"
#include "knn/prefilter_bound.h"

// The kernels of the neighbour search: their arguments, functors for for_each_index(), and the
// launchers, each of which queues its work on a stream and returns.

namespace gpustats::cuda {

// The longest top-k list on the device. Four of them fit in a block's shared memory on every card.
constexpr std::int64_t kMaxDeviceK = 512;
// A thread block of the prefilter takes this many references and this many queries.
constexpr std::int64_t kPrefilterEdge = 128;

// A sorted top-k list of `length` Neighbours for each query, one after another on the device.
struct TopKLists {
  Neighbour* neighbours;
  std::int32_t length;
  double missing;
};

// Merges a tile's scores into the lists of its columns. A tile with first_row == 0 resets them
// first.
void launch_top_k(const Tile& tile, const double* values, Scores scores, const TopKLists& lists,
                  cudaStream_t stream);

// The references or the queries of the prefilter, on the device: in double for the exact distances,
// and in float for the bound. The floats are indexed by position, which row_at() maps to a row.
struct PrefilterPoints {
  const double* rows;  // stored by row, each with its row norm if the metric has one
  std::int64_t count;
  std::int64_t step;     // coprime to `count`, so that row_at() is a permutation
  std::int32_t columns;  // without the row norm
  std::int64_t padded;   // `count`, rounded up to a multiple of kPrefilterEdge
  float* values;         // u of knn/prefilter_bound.h, stored by column with stride `padded`
  float* half_squares;   // h, and NaN in the padding

  [[nodiscard]] GPUSTATS_INLINE std::int64_t row_at(std::int64_t position) const {
    return position * step % count;
  }
};

// For each query, the positions of the references that have passed the prefilter in this round. A
// query whose count exceeds `capacity` has overflowed: its threshold becomes NaN, which nothing
// passes.
struct Candidates {
  float* thresholds;
  std::int32_t* counts;
  std::int32_t* positions;
  std::int32_t capacity;
};

// The state of a prefiltered search for one batch of queries.
struct Search {
  PrefilterPoints references;
  PrefilterPoints queries;
  Candidates candidates;
  TopKLists lists;
};

// Fills in `values` and `half_squares`, for each of the `padded` positions.
template <class Metric>
struct MakePrefilterPoints {
  PrefilterPoints points;
  const double* centre;

  GPUSTATS_INLINE void operator()(std::int64_t position) const {
    float* u = points.values + position;
    if (position < points.count) {
      const double* row =
          points.rows + points.row_at(position) * (points.columns + Metric::kRowNorms);
      points.half_squares[position] =
          to_prefilter_point<Metric>(row, points.columns, centre, u, points.padded);
    } else {
      for (int k = 0; k < points.columns; ++k) u[k * points.padded] = 0;
      points.half_squares[position] = kNotANumber<float>;
    }
  }
};

// Fills the top-k lists with sentinels, empties the candidates, and sets thresholds that every
// reference passes. Run it on queries.padded * lists.length indices.
struct ResetSearch {
  Search search;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    if (i < search.queries.count * search.lists.length) {
      search.lists.neighbours[i] = Neighbour::sentinel(search.lists.missing);
    }
    if (i >= search.queries.padded) return;
    search.candidates.thresholds[i] =
        i < search.queries.count ? -kFloatInfinity : kNotANumber<float>;
    search.candidates.counts[i] = 0;
  }
};

// Turns a tile of the inner products of rows into their cosine distances.
struct CosineFromProducts {
  double* values;
  std::uint32_t rows;
  const double* row_norms;
  const double* column_norms;
  double missing;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const auto i = static_cast<std::uint32_t>(index);  // A tile has far fewer than 2^32 elements.
    values[i] =
        Cosine::from_product(values[i], row_norms[i % rows], column_norms[i / rows], missing);
  }
};

// Adds the references at `positions` that pass a query's threshold to its candidates. The range
// must start and end at multiples of kPrefilterEdge.
void launch_prefilter(const Search& search, Range positions, cudaStream_t stream);
// Computes the candidates' exact distances, merges them into the top-k lists, empties the
// candidates, and raises the thresholds.
void launch_refine(const DistanceJob& job, const Search& search, cudaStream_t stream);

}  // namespace gpustats::cuda
