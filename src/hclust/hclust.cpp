#include "hclust/hclust.h"

#include <cmath>
#include <utility>
#include <vector>

#include "distance/distance.h"
#include "runtime/memory_sink.h"

namespace gpustats {
namespace {

// Writes `merge` and `height`. R names point i as -i, and the cluster of merge s as s, both counted
// from 1.
void write_merges(const Merge* merges, const HclustJob& job, const Tree& tree) {
  const auto merge_count = static_cast<std::int32_t>(job.distances.points - 1);
  std::vector<std::int32_t> names(job.distances.points);
  for (std::int32_t slot = 0; slot <= merge_count; ++slot) names[slot] = -(slot + 1);
  for (std::int32_t index = 0; index < merge_count; ++index) {
    const Merge& merge = merges[index];
    std::int32_t left = std::exchange(names[static_cast<std::int64_t>(merge.first)], index + 1);
    std::int32_t right = names[static_cast<std::int64_t>(merge.second)];
    // A point comes before a cluster, and an earlier cluster before a later one.
    if (left > 0 && right < left) std::swap(left, right);
    tree.merge[index] = left;
    tree.merge[std::int64_t{merge_count} + index] = right;
    tree.height[index] = job.linkage.squares != 0 ? std::sqrt(merge.height) : merge.height;
  }
}

}  // namespace

void write_leaf_order(const Tree& tree) {
  const std::int64_t merge_count = tree.height.size;
  std::int64_t next = 0;
  std::vector<std::int32_t> waiting{static_cast<std::int32_t>(merge_count)};
  while (!waiting.empty()) {
    const std::int32_t name = waiting.back();
    waiting.pop_back();
    if (name < 0) {
      tree.order[next++] = -name;
    } else {
      waiting.insert(waiting.end(), {tree.merge[merge_count + name - 1], tree.merge[name - 1]});
    }
  }
}

HclustResult compute_hclust(const JobRunner<HclustJob>& device, HclustJob job, const Tree& tree,
                            const CallContext& call) {
  const std::int64_t merge_count = job.distances.points - 1;
  HostBuffer<Merge> merges(merge_count);
  const RunStats stats =
      run_with_source(job.distances, call, [&] { return device.run(job, merges.sink(), call); });
  for (std::int64_t index = 0; index < merge_count; ++index) {
    if (!std::isfinite(merges.data()[index].height)) return {stats, index, merges.data()[index]};
  }
  write_merges(merges.data(), job, tree);
  write_leaf_order(tree);
  return {stats, -1, {}};
}

}  // namespace gpustats
