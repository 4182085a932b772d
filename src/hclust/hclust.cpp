#include "hclust/hclust.h"

#include <cmath>
#include <utility>
#include <vector>

#include "runtime/memory_sink.h"

namespace gpustats {
namespace {

// R names point i as -i, and the cluster of step s as s, both counted from 1.
void write_merges(const Merge* merges, const LinkageJob& job, const Tree& tree) {
  const auto steps = static_cast<std::int32_t>(job.points - 1);
  std::vector<std::int32_t> names(job.points);
  for (std::int32_t slot = 0; slot <= steps; ++slot) names[slot] = -(slot + 1);
  for (std::int32_t step = 0; step < steps; ++step) {
    const Merge& merge = merges[step];
    std::int32_t left = std::exchange(names[static_cast<std::int64_t>(merge.first)], step + 1);
    std::int32_t right = names[static_cast<std::int64_t>(merge.second)];
    // A point comes before a cluster, and an earlier cluster before a later one.
    if (left > 0 && right < left) std::swap(left, right);
    tree.merge[step] = left;
    tree.merge[std::int64_t{steps} + step] = right;
    tree.height[step] = job.linkage.squares != 0 ? std::sqrt(merge.height) : merge.height;
  }
}

// The leaves from left to right.
void write_order(std::int64_t steps, const Tree& tree) {
  std::int32_t* next = tree.order;
  std::vector<std::int32_t> waiting{static_cast<std::int32_t>(steps)};
  while (!waiting.empty()) {
    const std::int32_t name = waiting.back();
    waiting.pop_back();
    if (name < 0) {
      *next++ = -name;
    } else {
      waiting.insert(waiting.end(), {tree.merge[steps + name - 1], tree.merge[name - 1]});
    }
  }
}

}  // namespace

TreeOutcome compute_tree(Backend& backend, LinkageJob job, const Tree& tree, const Call& call) {
  const std::int64_t steps = job.points - 1;
  Buffer<Merge> merges(steps);
  const auto run = [&] { return backend.linkage(job, merges.sink(), call); };
  const Outcome outcome = job.given.data == nullptr ? run_with_metric(job.distances, call, run)
                                                    : Outcome{run(), Element::float64, false};
  for (std::int64_t step = 0; step < steps; ++step) {
    if (!std::isfinite(merges.data()[step].height)) return {outcome, step, merges.data()[step]};
  }
  write_merges(merges.data(), job, tree);
  write_order(steps, tree);
  return {outcome, -1, {}};
}

}  // namespace gpustats
