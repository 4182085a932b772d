#include "hclust/cpu/agglomerate.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "base/tile.h"
#include "hclust/linkage.h"
#include "runtime/task_group.h"

namespace gpustats::cpu {
namespace {

// The fewest slots of one merge that are worth handing to another thread.
constexpr std::int64_t kMinSlotsPerTask = 512;
// A merge reads two values from every row, each a cache miss. So it prefetches this many slots
// ahead.
constexpr std::int64_t kPrefetchSlots = 16;

class Agglomeration {
 public:
  Agglomeration(const Linkage& linkage, std::int64_t points, double* distances, const double* sizes,
                TaskGroup& tasks)
      : linkage_(linkage),
        shape_{points, points, true},
        distances_(distances),
        tasks_(tasks),
        live_(points),
        slots_(points),
        sizes_(sizes, sizes + points) {
    std::iota(live_.begin(), live_.end(), 0);
  }

  void run(Sink& sink) {
    Link next = preprocess_all();
    for (std::int64_t index = 0;; ++index) {
      const Merge found = merge_of(next);
      store_structs(sink, {index, 1}, &found);
      if (!next.is_finite() || live_.size() == 2) return;
      next = merge(next);
      tasks_.checkpoint(static_cast<double>(live_.size()));
    }
  }

 private:
  [[nodiscard]] double& between(std::int64_t lower, std::int64_t higher) const {
    return distances_[shape_.offset(higher, lower)];
  }
  [[nodiscard]] std::int64_t live_count() const { return static_cast<std::int64_t>(live_.size()); }

  Link preprocess_all() {
    const Chunks rows(shape_.rows, ceil_div(kPageValues, shape_.rows));
    tasks_.run(rows.count(), [&](std::int64_t chunk, int /*thread*/) {
      const Range range = rows.at(chunk);
      for (std::int64_t row = range.first; row < range.end(); ++row) preprocess_row(row);
    });
    Link nearest;
    for (const std::int32_t slot : live_) nearest.keep_min(slots_[slot].link(slot));
    return nearest;
  }

  void preprocess_row(std::int64_t row) {
    const Linkage linkage = linkage_;
    for (auto i = shape_.column_start(row); i < shape_.column_start(row + 1); ++i) {
      distances_[i] = linkage.preprocess(distances_[i]);
    }
    row_argmin(row);
  }

  // Searches the row of slot live_[position] for its nearest live slot.
  void row_argmin(std::int64_t position) {
    const std::int32_t slot = live_[position];
    const std::int64_t start = shape_.offset(0, slot);
    Link nearest;
    for (std::int64_t i = position + 1; i < live_count(); ++i) {
      const double distance = distances_[start + live_[i]];
      if (distance < nearest.distance) nearest = {distance, slot, live_[i]};
    }
    slots_[slot] = Slot(nearest);
    if (live_count() - position > kMinSlotsPerTask) tasks_.checkpoint();
  }

  // Merges the two slots of `link`, and returns the next link to merge.
  Link merge(const Link& link) {
    const Chunks chunks(live_count(),
                        std::max(ceil_div(live_count(), tasks_.size()), kMinSlotsPerTask));
    chunk_minima_.resize(chunks.count());
    const auto update_chunk = [&](std::int64_t chunk, int /*thread*/) {
      NearestLinks found = update(link, chunks.at(chunk));
      refresh(link, chunks.at(chunk), found.nearest);
      chunk_minima_[chunk] = found;
    };
    if (chunks.count() == 1) {
      update_chunk(0, 0);
    } else {
      tasks_.run(chunks.count(), update_chunk);
    }

    NearestLinks all;
    for (const NearestLinks& found : chunk_minima_) {
      all.nearest.keep_min(found.nearest);
      all.to_merged.keep_min(found.to_merged);
    }
    slots_[link.first] = Slot(all.to_merged);
    sizes_[link.first] += sizes_[link.second];
    live_.erase(std::lower_bound(live_.begin(), live_.end(), link.second));
    all.nearest.keep_min(all.to_merged);
    return all.nearest;
  }

  // Applies a merge to a range of `live_`. The `nearest` that it returns ignores stale slots.
  NearestLinks update(const Link link, Range positions) {
    const Linkage linkage = linkage_;
    const std::int32_t i = link.first;
    const std::int32_t j = link.second;
    const MergeInfo merged{link.distance, sizes_[i], sizes_[j]};
    NearestLinks found;
    for (std::int64_t position = positions.first; position < positions.end(); ++position) {
      const std::int32_t ahead = live_[std::min(position + kPrefetchSlots, positions.end() - 1)];
      if (ahead < i) __builtin_prefetch(&between(ahead, i));
      if (ahead < j) __builtin_prefetch(&between(ahead, j));

      const std::int32_t k = live_[position];
      if (k == i || k == j) continue;
      double& to_first = k < i ? between(k, i) : between(i, k);
      const double to_second = k < j ? between(k, j) : between(j, k);
      const double to_merged = linkage.distance(merged, to_first, to_second, sizes_[k]);
      Slot& slot = slots_[k];
      if (k < i) {
        if (slot.needs_argmin_before(to_merged, to_first, to_second)) row_argmin(position);
        slot.update_before(link, to_merged);
      } else {
        slot.update_between(link);
        found.to_merged.keep_min({to_merged, i, k});
      }
      to_first = to_merged;
      if (!slot.link(k).is_stale()) found.nearest.keep_min(slot.link(k));
    }
    return found;
  }

  // Searches the stale rows that could hold a link before `nearest`, and lowers `nearest`.
  void refresh(const Link& link, Range positions, Link& nearest) {
    for (std::int64_t position = positions.first; position < positions.end(); ++position) {
      const std::int32_t k = live_[position];
      const Link bound = slots_[k].link(k);
      if (!bound.is_stale() || k == link.second || !bound.before(nearest)) continue;
      // The second slot is still in `live_`, and the search must not find it.
      if (k < link.second) between(k, link.second) = kInfinity;
      row_argmin(position);
      nearest.keep_min(slots_[k].link(k));
    }
  }

  Linkage linkage_;
  TileShape shape_;
  double* distances_;
  TaskGroup& tasks_;
  std::vector<std::int32_t> live_;  // the slots that still hold a cluster, in order
  std::vector<Slot> slots_;
  std::vector<double> sizes_;
  std::vector<NearestLinks> chunk_minima_;
};

}  // namespace

void agglomerate(const Linkage& linkage, std::int64_t points, double* distances,
                 const double* sizes, Sink& sink, const CallContext& call) {
  TaskGroup tasks(call, static_cast<double>(TileShape{points, points, true}.size()));
  Agglomeration(linkage, points, distances, sizes, tasks).run(sink);
}

}  // namespace gpustats::cpu
