#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/portability.h"
#include "knn/job.h"
#include "knn/neighbour.h"
#include "knn/prefilter_bound.h"

// The host's view of the kernels that find neighbours. Each function
// queues its work and returns.

namespace gpustats::cuda {

// Four such lists fit in a block's shared memory on every card.
constexpr std::int64_t kMaxDeviceK = 512;
// The filter works on blocks of this many references and queries.
constexpr std::int64_t kPrefilterEdge = 128;

// A sorted list for each query.
struct TopKLists {
  Neighbour* neighbours;
  std::int32_t length;
  double missing;
};

// Offers a tile's scores to the lists of its columns. A tile in the first row starts them.
void launch_top_k(const Tile& tile, const double* values, Scores scores, const TopKLists& lists,
                  cudaStream_t stream);

// Points as the filter and its second pass need them.
struct PrefilterPoints {
  const double* rows;  // each with its summary, one after another
  std::int64_t count;
  std::int64_t step;  // see row_at()
  std::int32_t columns;
  std::int64_t padded;  // `count`, rounded up to whole blocks
  float* values;        // u of knn/prefilter_bound.h, in columns of `padded` places
  float* half_squares;  // h, and NaN in the padding

  [[nodiscard]] GPUSTATS_INLINE std::int64_t row_at(std::int64_t position) const {
    return position * step % count;
  }
};

// The references that have passed the filter, for each query. A query whose count is over the
// capacity has been given up: its mark is then NaN, which nothing passes.
struct Candidates {
  float* thresholds;
  std::int32_t* counts;
  std::int32_t* positions;
  std::int32_t capacity;
};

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

// Empties the top-k lists and the candidates, and lets every reference pass. There is an index for
// each entry of the lists of the `padded` queries.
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

// Shortlists from these places among the references, which are whole blocks.
void launch_prefilter(const Search& search, Range positions, cudaStream_t stream);
// Moves the shortlists, by their exact distances, into the lists, and raises the marks.
void launch_refine(const DistanceJob& job, const Search& search, cudaStream_t stream);

}  // namespace gpustats::cuda
