#include <vector>

#include "base/stopwatch.h"
#include "base/sums.h"
#include "permutation/cpu/thread_sums.h"
#include "permutation/job.h"
#include "runtime/task_group.h"

// Permuted products on the CPU. Under any permutation, a whole column of x meets one column of y.
// So a task keeps a few columns of x in its cache, where they are read in permuted order, and reads
// y in order from where it lies.
namespace gpustats {
namespace {

// As many as are in a cache line, since a column's part above the diagonal is a row of the `dist`.
constexpr std::int64_t kColumnsPerProductTask = 8;
// Enough to repay the expansion of the columns.
constexpr std::int64_t kPermutationsPerProductTask = 256;

// Some whole columns of the square matrix. The diagonal is never read.
void expand_columns(const CentredDistances& x, Range columns, std::vector<double>& to) {
  const TileShape shape = x.source.shape();
  to.resize(columns.count * shape.rows);
  with_values(x.source.dist, [&](const auto* values) {
    for (std::int64_t i = 0; i < shape.rows; ++i) {
      for (std::int64_t j = columns.first; j < columns.end(); ++j) {
        if (i == j) continue;
        const auto stored = values[i > j ? shape.offset(i, j) : shape.offset(j, i)];
        to[(j - columns.first) * shape.rows + i] = to_real<double>(stored) - x.centre;
      }
    }
  });
}

// The sum over i > j of x_column[permutation[i] - 1] * y(i, j).
double column_product(const double* x_column, const std::int32_t* permutation,
                      const CentredDistances& y, std::int64_t j) {
  const TileShape shape = y.source.shape();
  const std::int32_t* rows = permutation + j + 1;
  return with_values(y.source.dist, [&](const auto* values) {
    return sum_of(shape.rows - j - 1, [x_column, rows, y_column = values + shape.column_start(j),
                                       centre = y.centre](std::int64_t i) {
      return x_column[std::int64_t{rows[i]} - 1] * (to_real<double>(y_column[i]) - centre);
    });
  });
}

}  // namespace

RunStats run_on_cpu(const PermutedProductsJob& job, Sink& /*sink*/, const CallContext& call) {
  const Stopwatch stopwatch;
  const std::int64_t points = job.permutations.size;
  const Chunks2d chunks(Chunks(points, kColumnsPerProductTask),
                        Chunks(job.permutations.count, kPermutationsPerProductTask));
  TaskGroup tasks(call, static_cast<double>(points * job.permutations.count));
  cpu::ThreadSums sums(tasks.size(), job.permutations.count);
  std::vector<std::vector<double>> buffers(tasks.size());
  tasks.run(chunks.count(), [&](std::int64_t chunk, int thread) {
    const Range columns = chunks.rows(chunk);
    const Range permutations = chunks.columns(chunk);
    std::vector<double>& x = buffers[thread];
    expand_columns(job.x, columns, x);
    for (std::int64_t b = permutations.first; b < permutations.end(); ++b) {
      double sum = 0;
      for (std::int64_t k = 0; k < columns.count; ++k) {
        const std::int64_t j = job.inverses.of_point(columns.first + k)[b];
        sum += column_product(&x[k * points], job.permutations.at(b), job.y, j);
      }
      sums.add(thread, b, sum);
    }
    tasks.checkpoint(static_cast<double>(columns.count * permutations.count));
  });
  sums.write(job.sums);
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats
