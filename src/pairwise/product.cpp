#include "pairwise/product.h"

#include <vector>

#include "matrix/compress.h"
#include "matrix/inspect.h"
#include "pairwise/job.h"
#include "pairwise/symmetric.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Writes `missing` wherever either row holds R's NA, or with `any_nan` any NaN. The product cannot
// be relied on for that: hardware may lose the NaN payload that tells NA from NaN, floats always
// do, and a sparse product skips NaN times zero.
void mark_missing(double* values, const PairwiseProblem& problem, bool any_nan, double missing,
                  const CallContext& call) {
  const std::vector<bool> rows = rows_with_missing(problem.left, any_nan, call);
  const std::vector<bool> columns = rows_with_missing(problem.right, any_nan, call);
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

class AddingSink final : public UnpagedSink {
 public:
  explicit AddingSink(double* sums) : sums_(sums) {}

  void store(Range run, const double* values) override {
    for (std::int64_t i = 0; i < run.count; ++i) sums_[run.first + i] += values[i];
  }

 private:
  double* sums_;
};

RunStats run_sparse_product(const Device& device, const PairwiseProblem& problem, double terms,
                            MemorySink& sink, const CallContext& call) {
  const OutputView<double> result{sink.values(), problem.shape().size()};
  if (device.cuda() == nullptr) parallel_fill(result.data, result.size, 0.0, call);
  return device.run(SparseProductJob{problem, terms, result}, sink, call);
}

}  // namespace

double count_sparse_terms(const PairwiseProblem& problem, const CallContext& call) {
  const auto& [left, right, layout, arithmetic] = problem;
  if (!right.is_sparse()) return static_cast<double>(left.sparse->entries() * right.rows);
  if (!left.is_sparse()) return static_cast<double>(right.sparse->entries() * left.rows);
  TaskGroup tasks(call);
  const std::vector<std::int64_t> a = column_starts(left, tasks);
  const std::vector<std::int64_t> b = right.same_as(left) ? a : column_starts(right, tasks);
  double terms = 0;
  for (std::int64_t k = 0; k < problem.inner_dim(); ++k) {
    terms += static_cast<double>((a[k + 1] - a[k]) * (b[k + 1] - b[k]));
  }
  return terms;
}

RunStats compute_product(const Device& device, PairwiseProblem problem,
                         std::optional<double> sparse_terms, double missing, MemorySink& sink,
                         const CallContext& call) {
  const std::int64_t size = problem.shape().size();
  if (size == 0 || problem.inner_dim() == 0) {
    if (size > 0) store_constant(sink, size, 0, call);
    return with_arithmetic({}, problem.arithmetic);
  }
  const double terms = sparse_terms.value_or(0);
  const bool skips_nan =
      sparse_terms && !(all_finite(problem.left, call) && all_finite(problem.right, call));
  if (skips_nan && (any_infinite(problem.left, call) || any_infinite(problem.right, call))) {
    sparse_terms.reset();
  }
  // With a vector, checking the range for floats would take longer than the product.
  const bool has_vector = problem.left.rows == 1 || problem.right.rows == 1;
  if (problem.arithmetic == DType::float32 &&
      (sparse_terms || has_vector || !max_abs_if_floats_fit(problem, 2, call))) {
    problem.arithmetic = DType::float64;
  }
  // With few terms, computing both triangles is quicker than mirroring one, and they agree exactly.
  if (sparse_terms && terms < static_cast<double>(size) && device.cuda() == nullptr) {
    problem.layout = Layout::dense;
  }
  const RunStats stats = sparse_terms ? run_sparse_product(device, problem, terms, sink, call)
                                      : device.run(ProductJob{problem}, sink, call);
  finish_symmetric(problem, stats, sink.values(), call);
  if (skips_nan) mark_missing(sink.values(), problem, true, kNotANumber<double>, call);
  if (skips_nan || stats.saw_non_finite != 0) {
    mark_missing(sink.values(), problem, false, missing, call);
  }
  return with_arithmetic(stats, problem.arithmetic);
}

RunStats add_product(const PairwiseProblem& problem, std::optional<double> sparse_terms,
                     double* result, const CallContext& call) {
  AddingSink sink(result);
  const OutputView<double> sums{result, problem.shape().size()};
  const RunStats stats =
      sparse_terms ? run_on_cpu(SparseProductJob{problem, *sparse_terms, sums}, sink, call)
                   : run_on_cpu(ProductJob{problem}, sink, call);
  finish_symmetric(problem, stats, result, call);
  return stats;
}

}  // namespace gpustats
