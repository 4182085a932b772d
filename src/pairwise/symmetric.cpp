#include "pairwise/symmetric.h"

#include <algorithm>

#include "runtime/task_group.h"

namespace gpustats {
namespace {

// The matrix is mirrored in square blocks of this edge, two of which fit in a core's L2 cache.
constexpr std::int64_t kMirrorEdge = 128;

}  // namespace

void mirror(double* values, std::int64_t order, const CallContext& call) {
  const Chunks blocks(order, kMirrorEdge);
  TaskGroup tasks(call);
  tasks.run(blocks.count(), [&](std::int64_t task, int /*thread*/) {
    const std::int64_t strip = blocks.count() - 1 - task;  // the tallest first
    const Range columns = blocks.at(strip);
    for (std::int64_t block = 0; block <= strip; ++block) {
      const Range rows = blocks.at(block);
      for (std::int64_t column = columns.first; column < columns.end(); ++column) {
        for (std::int64_t row = rows.first; row < std::min(rows.end(), column); ++row) {
          values[column * order + row] = values[row * order + column];
        }
      }
      tasks.checkpoint();
    }
  });
}

void finish_symmetric(const PairwiseProblem& problem, const RunStats& stats, double* values,
                      const CallContext& call) {
  if (problem.layout == Layout::symmetric && problem.left.rows == problem.right.rows &&
      stats.mirrored == 0) {
    mirror(values, problem.left.rows, call);
  }
}

}  // namespace gpustats
