#include "distance/unifrac.h"

#include <cmath>

#include "base/error.h"
#include "base/sparse.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// A task takes a chunk of samples that between them visit about this many nodes.
constexpr std::int64_t kNodesPerTask = 256 * kKiB;

// The sum of a sample's counts, or NaN if one is negative.
double sample_total(const SparseBlock& samples, std::int64_t i) {
  const Range entries = samples.entries(i);
  double total = 0;
  for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
    const double count = samples.matrix.values[entry];
    total += count < 0 ? kNotANumber<double> : count;
  }
  return total;
}

// Calls `visit(branch, count below it)` in rising order, for the branches of positive length that
// have some of sample i below them. `below` has a zero for each branch, and is left so.
template <class Visit>
void for_each_branch(const SparseBlock& samples, std::int64_t i, const RootedTree& tree,
                     double* below, Visit visit) {
  const Range entries = samples.entries(i);
  for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
    below[tree.tips[samples.position(entry)]] = samples.matrix.values[entry];
  }
  for (std::int64_t branch = 0; branch < tree.branches; ++branch) {
    const double count = below[branch];
    if (count == 0) continue;
    below[branch] = 0;
    below[tree.parents[branch]] += count;
    if (tree.lengths[branch] > 0) visit(branch, count);
  }
}

}  // namespace

std::vector<RowStatus> to_branches(const MatrixView& counts, const RootedTree& tree, bool weighted,
                                   OutputView<std::int32_t> starts,
                                   const OutputAllocator& allocator, const CallContext& call) {
  const SparseBlock samples(counts);
  require_invariant(samples.lines_are_rows, "the samples are compressed");
  TaskGroup tasks(call);
  const auto for_each_sample = [&](auto body) {
    const Chunks chunks(counts.rows, ceil_div(kNodesPerTask, tree.branches + 1));
    tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
      std::vector<double> below(tree.branches + 1);
      const Range range = chunks.at(chunk);
      for (std::int64_t i = range.first; i < range.end(); ++i) body(i, below.data());
    });
  };

  std::vector<RowStatus> statuses(counts.rows, RowStatus::ok);
  std::vector<std::int64_t> sizes(counts.rows);
  for_each_sample([&](std::int64_t i, double* below) {
    const double total = sample_total(samples, i);
    if (total == 0 || !std::isfinite(total)) {
      statuses[i] = total == 0 ? RowStatus::degenerate : RowStatus::invalid;
      return;
    }
    std::int64_t size = 0;
    for_each_branch(samples, i, tree, below, [&](auto /*branch*/, auto /*count*/) { ++size; });
    sizes[i] = size;
  });
  std::int64_t entries = 0;
  starts.data[0] = 0;
  for (std::int64_t i = 0; i < counts.rows; ++i) {
    entries += sizes[i];
    starts.data[i + 1] = static_cast<std::int32_t>(entries);
  }
  if (entries > INT32_MAX) {
    throw Error(Failure::memory,
                "Between them the samples cover 2^31 branches or more. Use a part of the data.");
  }

  std::vector<std::int32_t> columns(tree.branches);
  for (std::int64_t branch = 1; branch < tree.branches; ++branch) {
    columns[branch] = columns[branch - 1] + (tree.lengths[branch - 1] > 0 ? 1 : 0);
  }
  const auto indices = allocator.allocate<std::int32_t>("indices", entries);
  const auto values = allocator.allocate<double>("values", entries);
  for_each_sample([&](std::int64_t i, double* below) {
    if (statuses[i] != RowStatus::ok) return;
    const double total = sample_total(samples, i);
    std::int64_t entry = starts.data[i];
    for_each_branch(samples, i, tree, below, [&](std::int64_t branch, double count) {
      indices.data[entry] = columns[branch];
      values.data[entry++] = tree.lengths[branch] * (weighted ? count / total : 1);
    });
  });
  return statuses;
}

}  // namespace gpustats
