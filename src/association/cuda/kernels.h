#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "association/statistic.h"
#include "base/portability.h"
#include "base/tile.h"

// The host's view of the kernel that measures pairs, and the loop that each of its threads runs.
// A launch ends by the clock, whatever a pair costs, and the next one goes on from there.

namespace gpustats::cuda {

// A worker takes every `workers`-th slot of the tile. Neighbouring slots are neighbouring rows of
// one column, and the next group of them has the same rows of the next column.
struct MeasureTile {
  Design design;
  Measure measure;
  std::int32_t rows;
  std::int32_t columns;
  std::int64_t diagonal;  // cells with column - row over this are not wanted
  const double* left;     // the records, interleaved
  const double* right;    // the records, one after another
  std::int64_t record_size;
  double* values;  // at first the products, if the measure needs them
  std::int32_t workers;
  void* benches;  // worker_bytes() for each
  std::uint32_t* slots_done;

  [[nodiscard]] GPUSTATS_INLINE int group() const { return rows < 32 ? rows : 32; }
  [[nodiscard]] GPUSTATS_INLINE int slots() const {
    return (rows + group() - 1) / group() * group() * columns;
  }
};

// Where a worker stood when its launch ended.
template <class M>
struct alignas(8) Bookmark {
  typename M::State state;
  Position at;  // its pass is kDone between pairs
  std::int32_t slot;
};

template <class M>
std::int64_t worker_bytes(const Design& design) {
  return kBytes<Bookmark<M>> + M::scratch_cells(design) * kBytes<typename M::Cell>;
}

// Returns the number of slots that it finished. `fast` is scratch in shared memory, or null.
template <class M, class OutOfTime>
GPUSTATS_INLINE int work_on(const MeasureTile& tile, int worker, bool first,
                            Strided<typename M::Cell> fast, OutOfTime out_of_time) {
  using Cell = typename M::Cell;
  auto* bookmarks = static_cast<Bookmark<M>*>(tile.benches);
  Bookmark<M>& bookmark = bookmarks[worker];
  const Strided<Cell> lasting{reinterpret_cast<Cell*>(bookmarks + tile.workers) + worker,
                              tile.workers};
  const auto copy = [&](Strided<Cell> from, Strided<Cell> to) {
    if (fast.first == nullptr) return;
    for (std::int64_t i = 0; i < M::scratch_cells(tile.design); ++i) to[i] = from[i];
  };
  const int steps = leg_steps<M>(tile.design);
  const int slots = tile.slots();
  const int first_slot = first ? worker : bookmark.slot;
  int slot = first_slot;
  Position at = first ? Position{kDone, 0} : bookmark.at;
  for (bool in_time = true; in_time && slot < slots; slot += tile.workers) {
    const int group = slot / tile.group();
    const int row = group / tile.columns * tile.group() + slot % tile.group();
    const int column = group % tile.columns;
    if (row >= tile.rows || column - row > tile.diagonal) continue;
    double& value = tile.values[std::int64_t{column} * tile.rows + row];
    M measure = measure_of<M>(tile.design, {tile.left + row, tile.rows},
                              {tile.right + column * tile.record_size, 1},
                              fast.first == nullptr ? lasting : fast);
    if (at.pass == kDone) {
      at.pass = measure.start(M::kNeedsProduct ? value : 0);
    } else {
      measure.state = bookmark.state;
      copy(lasting, fast);
    }
    do {
      if (at.pass != kDone) take_leg(measure, at, steps);
      in_time = !out_of_time();
    } while (in_time && at.pass != kDone);
    if (at.pass != kDone) {
      bookmark.state = measure.state;
      copy(fast, lasting);
      break;
    }
    value = measure.value();
  }
  bookmark.at = at;
  bookmark.slot = slot;
  return (slot - first_slot) / tile.workers;
}

// Applies within_one() in place.
void launch_bound(double* values, std::int64_t count, cudaStream_t stream);

// As many as a multiprocessor runs at once.
int workers_per_multiprocessor(Measure measure, const Design& design);

// Works for about so many clock cycles. The first launch on a tile needs no bookmarks.
void launch_measure(const MeasureTile& tile, bool first, std::int64_t cycles, cudaStream_t stream);

}  // namespace gpustats::cuda
