// The clustering kernels, one slot after another. A launch makes few merges, so that it takes many.

#include <algorithm>

#include "base/tile.h"
#include "hclust/cuda/kernels.h"

namespace gpustats::cuda {
namespace {

constexpr int kMergesPerLaunch = 50;

double& between(const Forest& forest, int a, int b) {
  const Cells cells{forest.points, forest.points, true};
  return forest.distances[cells.offset(std::max(a, b), std::min(a, b))];
}

void scan(const Forest& forest, int slot) {
  Link nearest;
  for (int k = slot + 1; k < forest.points; ++k) {
    if (!forest.slots[k].is_gone()) nearest.lower_to({between(forest, slot, k), slot, k});
  }
  forest.slots[slot] = Slot(nearest);
}

Link next_link(const Forest& forest) {
  while (true) {
    Link nearest;
    for (int k = 0; k < forest.points; ++k) nearest.lower_to(forest.slots[k].link(k));
    if (!nearest.is_stale()) return nearest;
    scan(forest, nearest.first);
  }
}

void merge(const Forest& forest, const Link& link) {
  const Union merged{link.distance, forest.sizes[link.first], forest.sizes[link.second]};
  for (int k = 0; k < forest.points; ++k) {
    Slot& slot = forest.slots[k];
    if (slot.is_gone() || k == link.first || k == link.second) continue;
    double& to_first = between(forest, k, link.first);
    const double to_second = between(forest, k, link.second);
    const double to_union = forest.linkage.distance(merged, to_first, to_second, forest.sizes[k]);
    if (k < link.first) {
      if (slot.needs_scan_before(to_union, to_first, to_second)) scan(forest, k);
      slot.see_union(link, to_union);
    } else {
      slot.see_loss(link);
    }
    to_first = to_union;
  }
  forest.sizes[link.first] += forest.sizes[link.second];
  forest.slots[link.second] = Slot();
  scan(forest, link.first);
}

}  // namespace

void launch_admit(const Forest& forest, cudaStream_t /*stream*/) {
  double* end = forest.distances + Cells{forest.points, forest.points, true}.size();
  std::transform(forest.distances, end, forest.distances,
                 [&](double distance) { return forest.linkage.admit(distance); });
  for (int slot = forest.points - 1; slot >= 0; --slot) scan(forest, slot);
  forest.board->progress = {0, 0};
}

void launch_merges(const Forest& forest, int /*blocks*/, std::int64_t /*cycles*/,
                   cudaStream_t /*stream*/) {
  MergeProgress& progress = forest.board->progress;
  for (int i = 0; i < kMergesPerLaunch && progress.ended == 0; ++i) {
    const Link link = next_link(forest);
    forest.merges[progress.steps++] = merge_of(link);
    progress.ended = progress.steps == forest.points - 1 || !link.is_finite() ? 1 : 0;
    if (progress.ended == 0) merge(forest, link);
  }
}

}  // namespace gpustats::cuda
