#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/portability.h"
#include "knn/neighbour.h"
#include "runtime/call.h"

// The host's view of the kernels that find neighbours and strong correlations. Each function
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

// The offsets of the correlations that reach a threshold.
struct CompactionBuffer {
  double* offsets;
  std::uint32_t* count;
  double threshold;
  bool below_diagonal;

  [[nodiscard]] GPUSTATS_INLINE bool takes(double r, std::int64_t row, std::int64_t column) const {
    return (row > column || !below_diagonal) && reaches(r, threshold);
  }
};

// There must be room for all of the tile's cells.
void launch_compact(const Tile& tile, const double* values, const CompactionBuffer& buffer,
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

// Fills in `values` and `half_squares`.
void launch_prefilter_points(const DistanceJob& job, const PrefilterPoints& points,
                             const double* centre, cudaStream_t stream);
// Empties the lists and the shortlists, and lets everything pass.
void launch_reset(const Search& search, cudaStream_t stream);
// Shortlists from these places among the references, which are whole blocks.
void launch_prefilter(const Search& search, Range positions, cudaStream_t stream);
// Moves the shortlists, by their exact distances, into the lists, and raises the marks.
void launch_refine(const DistanceJob& job, const Search& search, cudaStream_t stream);

}  // namespace gpustats::cuda
