#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "association/statistic.h"
#include "base/portability.h"
#include "base/tile.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/offset_buffer.h"

// The kernels of the association jobs. For the statistic's kernel this has the launcher, and the
// loop that each thread runs, which the fake CUDA runs too. A launch ends by the clock, whatever a
// pair costs, and the next one resumes from each thread's saved state.

namespace gpustats::cuda {

// The arguments of the statistic's kernel. A slot is one element of the tile, whose rows are padded
// to whole groups, and a thread takes every `threads`-th slot. The slots of a group are consecutive
// rows of one column, and the next group has the same rows of the next column.
struct StatisticTile {
  StatParams params;
  PairStatistic statistic;
  std::int32_t rows;
  std::int32_t columns;
  std::int64_t diagonal;     // elements with column - row > diagonal are skipped
  const double* left;        // prepared columns, interleaved
  const double* right;       // prepared columns, one after another
  std::int64_t column_size;  // the doubles in a prepared column
  double* values;  // the results; at first the inner products, if the statistic needs them
  std::int32_t threads;
  void* scratch;  // thread_bytes() for each thread
  std::uint32_t* slots_done;

  [[nodiscard]] GPUSTATS_INLINE int group() const { return rows < 32 ? rows : 32; }
  [[nodiscard]] GPUSTATS_INLINE int slots() const {
    return (rows + group() - 1) / group() * group() * columns;
  }
};

// What a thread needs to resume in the next launch, apart from its scratch.
template <class Stat>
struct alignas(8) SavedState {
  typename Stat::State state;
  Position at;  // its pass is kDone between pairs
  std::int32_t slot;
};

// The global memory that one thread needs.
template <class Stat>
std::int64_t thread_bytes(const StatParams& params) {
  return kBytes<SavedState<Stat>> + Stat::scratch_size(params) * kBytes<typename Stat::Scratch>;
}

// One thread's work in one launch. Returns the number of slots that it finished. `shared` is its
// scratch in shared memory, or null. That does not outlast a launch, so an unfinished pair's
// scratch is saved to global memory.
template <class Stat, class OutOfTime>
GPUSTATS_INLINE int run_thread(const StatisticTile& tile, int thread, bool first,
                               Strided<typename Stat::Scratch> shared, OutOfTime out_of_time) {
  using Scratch = typename Stat::Scratch;
  auto* saved_states = static_cast<SavedState<Stat>*>(tile.scratch);
  SavedState<Stat>& saved = saved_states[thread];
  const Strided<Scratch> global{reinterpret_cast<Scratch*>(saved_states + tile.threads) + thread,
                                tile.threads};
  const auto copy = [&](Strided<Scratch> from, Strided<Scratch> to) {
    if (shared.first == nullptr) return;
    for (std::int64_t i = 0; i < Stat::scratch_size(tile.params); ++i) to[i] = from[i];
  };
  const int steps = slice_steps<Stat>(tile.params);
  const int slots = tile.slots();
  const int first_slot = first ? thread : saved.slot;
  int slot = first_slot;
  Position at = first ? Position{kDone, 0} : saved.at;
  for (bool in_time = true; in_time && slot < slots; slot += tile.threads) {
    const int group = slot / tile.group();
    const int row = group / tile.columns * tile.group() + slot % tile.group();
    const int column = group % tile.columns;
    if (row >= tile.rows || column - row > tile.diagonal) continue;
    double& value = tile.values[std::int64_t{column} * tile.rows + row];
    Stat statistic = statistic_of<Stat>(tile.params, {tile.left + row, tile.rows},
                                        {tile.right + column * tile.column_size, 1},
                                        shared.first == nullptr ? global : shared);
    if (at.pass == kDone) {
      at.pass = statistic.start(Stat::kNeedsProduct ? value : 0);
    } else {
      statistic.state = saved.state;
      copy(global, shared);
    }
    do {
      if (at.pass != kDone) run_slice(statistic, at, steps);
      in_time = !out_of_time();
    } while (in_time && at.pass != kDone);
    if (at.pass != kDone) {
      saved.state = statistic.state;
      copy(shared, global);
      break;
    }
    value = statistic.value();
  }
  saved.at = at;
  saved.slot = slot;
  return (slot - first_slot) / tile.threads;
}

// A functor that applies clamp_correlation() in place.
struct ClampCorrelations {
  double* values;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    if (is_near_one(values[i])) values[i] = clamp_correlation(values[i]);
  }
};

// Appends to a list the offsets of a tile's correlations that reach the threshold.
struct CompactPairs {
  Tile tile;
  const double* values;
  double threshold;
  bool below_diagonal;  // whether to take only those
  OffsetList list;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    if (!reaches(values[i], threshold)) return;
    const std::int64_t row = tile.first_row + i % tile.shape.rows;
    const std::int64_t column = tile.first_column + i / tile.shape.rows;
    if (!below_diagonal || row > column) list.append(tile.whole.offset(row, column));
  }
};

// The number of threads of the statistic's kernel that a multiprocessor runs at once.
int threads_per_multiprocessor(PairStatistic statistic, const StatParams& params);

// Launches the statistic's kernel for about `cycles` clock cycles. The `first` launch on a tile
// reads no saved state.
void launch_statistic(const StatisticTile& tile, bool first, std::int64_t cycles,
                      cudaStream_t stream);

}  // namespace gpustats::cuda
