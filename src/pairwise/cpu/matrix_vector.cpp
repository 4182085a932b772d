#include "pairwise/cpu/matrix_vector.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "base/stopwatch.h"
#include "base/sums.h"
#include "runtime/task_group.h"

namespace gpustats::cpu {
namespace {

// A task multiplies a block of the matrix. Its sums stay in the first-level cache.
constexpr std::int64_t kBlockRows = 2 * kKiB;
constexpr std::int64_t kBlockValues = 512 * kKiB;

bool is_contiguous_row(const MatrixView& x) { return x.rows == 1 && (x.by_row() || x.stride == 1); }

// sums += x v, for `x` stored by column. It takes four columns at a time, to store the sums less.
void add_columns(const MatrixView& x, const double* v, double* sums) {
  typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
  const auto* a = static_cast<const double*>(x.data);
  const std::int64_t step = x.stride;
  const auto pair_at = [](const double* first) { return *reinterpret_cast<const Pair*>(first); };
  std::int64_t k = 0;
  for (; k + 4 <= x.columns; k += 4, a += 4 * step) {
    const auto terms = [a, step, v0 = v[k], v1 = v[k + 1], v2 = v[k + 2], v3 = v[k + 3]](
                           auto read, std::int64_t i) {
      return (read(a + i) * v0 + read(a + step + i) * v1) +
             (read(a + 2 * step + i) * v2 + read(a + 3 * step + i) * v3);
    };
    std::int64_t i = 0;
    for (; i + 2 <= x.rows; i += 2) *reinterpret_cast<Pair*>(sums + i) += terms(pair_at, i);
    if (i < x.rows) sums[i] += terms([](const double* one) { return *one; }, i);
  }
  for (; k < x.columns; ++k, a += step) {
    for (std::int64_t i = 0; i < x.rows; ++i) sums[i] += a[i] * v[k];
  }
}

void multiply_block(const MatrixView& x, const double* v, double* sums) {
  if (!x.by_row() && !is_contiguous_row(x)) {
    std::fill_n(sums, x.rows, 0.0);
    return add_columns(x, v, sums);
  }
  for (std::int64_t i = 0; i < x.rows; ++i) {
    sums[i] = dot(static_cast<const double*>(x.data) + i * x.stride, v, x.columns);
  }
}

}  // namespace

bool is_matrix_vector(const PairwiseProblem& problem) {
  const auto has_doubles = [](const MatrixView& x) {
    return x.is_strided() && x.dtype == DType::float64;
  };
  return has_doubles(problem.left) && has_doubles(problem.right) &&
         (is_contiguous_row(problem.left) || is_contiguous_row(problem.right));
}

RunStats multiply_matrix_vector(const PairwiseProblem& problem, Sink& sink,
                                const CallContext& call) {
  const Stopwatch stopwatch;
  const bool vector_is_right = is_contiguous_row(problem.right);
  const MatrixView& x = vector_is_right ? problem.left : problem.right;
  const auto* v = static_cast<const double*>((vector_is_right ? problem.right : problem.left).data);
  require_host_values(x);
  // The blocks depend on the shape alone, so that the threads do not change the sums. The columns
  // are cut only if there are too few rows to share out.
  const bool cuts_columns = x.rows < 16 * kBlockRows;
  const std::int64_t height =
      x.by_row() ? std::clamp<std::int64_t>(kBlockValues / x.columns, 1, kBlockRows) : kBlockRows;
  const Chunks rows(x.rows, height);
  const Chunks columns(x.columns,
                       cuts_columns ? kBlockValues / std::min(height, x.rows) : x.columns);

  std::atomic<bool> saw_non_finite{false};
  const auto store = [&](Range range, const double* sums) {
    // No term is skipped, so a sum is finite only if its terms are.
    if (!std::all_of(sums, sums + range.count, [](double sum) { return std::isfinite(sum); }))
      saw_non_finite = true;
    sink.store(range, sums);
  };
  std::vector<double> partials(columns.count() > 1 ? columns.count() * x.rows : 0);
  const Chunks2d blocks(rows, columns);
  TaskGroup tasks(call, static_cast<double>(blocks.count()));
  tasks.run(blocks.count(), [&](std::int64_t block, int /*thread*/) {
    const Range own = blocks.rows(block);
    double whole[kBlockRows];
    double* sums = partials.empty() ? whole : &partials[block / rows.count() * x.rows + own.first];
    multiply_block(x.block(own, blocks.columns(block)), v + blocks.columns(block).first, sums);
    if (partials.empty()) store(own, sums);
    tasks.checkpoint(1);
  });
  for (std::size_t i = x.rows; i < partials.size(); ++i) partials[i % x.rows] += partials[i];
  if (!partials.empty()) store({0, x.rows}, partials.data());
  RunStats stats{0, 0, stopwatch.seconds(), 0, saw_non_finite ? 1 : 0};
  stats.path = ComputePath::doubles;
  return stats;
}

}  // namespace gpustats::cpu
