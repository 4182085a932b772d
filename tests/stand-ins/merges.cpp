// The clustering kernels, one slot after another. A launch makes few merges, so that it takes many.

#include <algorithm>

#include "base/tile.h"
#include "hclust/cuda/kernels.h"

namespace gpustats::cuda {
namespace {

constexpr int kMergesPerLaunch = 50;

double& between(const HclustState& state, int a, int b) {
  const TileShape shape{state.points, state.points, true};
  return state.distances[shape.offset(std::max(a, b), std::min(a, b))];
}

void row_argmin(const HclustState& state, int slot) {
  Link nearest;
  for (int k = slot + 1; k < state.points; ++k) {
    if (!state.slots[k].is_dead()) nearest.keep_min({between(state, slot, k), slot, k});
  }
  state.slots[slot] = Slot(nearest);
}

Link next_link(const HclustState& state) {
  while (true) {
    Link nearest;
    for (int k = 0; k < state.points; ++k) nearest.keep_min(state.slots[k].link(k));
    if (!nearest.is_stale()) return nearest;
    row_argmin(state, nearest.first);
  }
}

void merge(const HclustState& state, const Link& link) {
  const MergeInfo merged{link.distance, state.sizes[link.first], state.sizes[link.second]};
  for (int k = 0; k < state.points; ++k) {
    Slot& slot = state.slots[k];
    if (slot.is_dead() || k == link.first || k == link.second) continue;
    double& to_first = between(state, k, link.first);
    const double to_second = between(state, k, link.second);
    const double to_merged = state.linkage.distance(merged, to_first, to_second, state.sizes[k]);
    if (k < link.first) {
      if (slot.needs_argmin_before(to_merged, to_first, to_second)) row_argmin(state, k);
      slot.update_before(link, to_merged);
    } else {
      slot.update_between(link);
    }
    to_first = to_merged;
  }
  state.sizes[link.first] += state.sizes[link.second];
  state.slots[link.second] = Slot();
  row_argmin(state, link.first);
}

}  // namespace

void launch_preprocess(const HclustState& state, cudaStream_t /*stream*/) {
  double* end = state.distances + TileShape{state.points, state.points, true}.size();
  std::transform(state.distances, end, state.distances,
                 [&](double distance) { return state.linkage.preprocess(distance); });
  for (int slot = state.points - 1; slot >= 0; --slot) row_argmin(state, slot);
  state.scratch->progress = {0, 0};
}

void launch_merges(const HclustState& state, int /*blocks*/, std::int64_t /*cycles*/,
                   cudaStream_t /*stream*/) {
  MergeProgress& progress = state.scratch->progress;
  for (int i = 0; i < kMergesPerLaunch && progress.ended == 0; ++i) {
    const Link link = next_link(state);
    state.merges[progress.merge_count++] = merge_of(link);
    progress.ended = progress.merge_count == state.points - 1 || !link.is_finite() ? 1 : 0;
    if (progress.ended == 0) merge(state, link);
  }
}

}  // namespace gpustats::cuda
