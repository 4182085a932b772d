#include "pairwise/product.h"

#include <vector>

#include "matrix/inspect.h"
#include "pairwise/job.h"
#include "pairwise/symmetric.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Writes `missing` wherever either row holds R's NA. The product cannot be relied on for that:
// hardware may lose the NaN payload that tells NA from NaN, and floats always do.
void mark_missing(double* values, const PairwiseProblem& problem, double missing,
                  const CallContext& call) {
  const std::vector<bool> rows = rows_with_missing(problem.left, call);
  const std::vector<bool> columns = rows_with_missing(problem.right, call);
  const TileShape shape = problem.shape();
  const Chunks chunks(shape.size(), kPageValues);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range range = chunks.at(chunk);
    std::int64_t row = range.first % shape.rows;
    std::int64_t column = range.first / shape.rows;
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      if (rows[row] || columns[column]) values[i] = missing;
      if (++row == shape.rows) {
        row = 0;
        ++column;
      }
    }
  });
}

}  // namespace

RunStats compute_product(const Device& device, PairwiseProblem problem, double missing,
                         MemorySink& sink, const CallContext& call) {
  const std::int64_t size = problem.shape().size();
  if (size == 0 || problem.inner_dim() == 0) {
    if (size > 0) store_constant(sink, size, 0, call);
    return with_arithmetic({}, problem.arithmetic);
  }
  if (problem.arithmetic == DType::float32 && !max_abs_if_floats_fit(problem, 2, call)) {
    problem.arithmetic = DType::float64;
  }
  const RunStats stats = device.run(ProductJob{problem}, sink, call);
  finish_symmetric(problem, stats, sink.values(), call);
  if (stats.saw_non_finite != 0) mark_missing(sink.values(), problem, missing, call);
  return with_arithmetic(stats, problem.arithmetic);
}

}  // namespace gpustats
