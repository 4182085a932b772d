// Runs a SparseProductJob on the CPU.

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "base/stopwatch.h"
#include "matrix/compress.h"
#include "pairwise/job.h"

namespace gpustats {
namespace {

// The entries of each operand that are compressed at a time, unless the result is larger.
constexpr std::int64_t kBlockEntries = 4 * kMiB;
// This many entries of the left operand fit in the L2 cache, and are multiplied at a time.
constexpr std::int64_t kCachedEntries = 96 * kKiB;
constexpr std::int64_t kTermsPerCheckpoint = 4 * kMiB;

// Gustavson's algorithm: column j of the result gets each column of `left` that row j of `right`
// has an entry for. With `lower`, it gets only the part from the diagonal down.
void add_sparse_product(const SparseBlock& left, const SparseBlock& right, bool lower,
                        double* result, TaskGroup& tasks) {
  const Chunks chunks(right.lines.count,
                      ceil_div(right.lines.count, 16 * std::int64_t{tasks.size()}));
  const std::int32_t* rows = left.matrix.indices;
  const double* values = left.matrix.values;
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    std::int64_t terms = 0;
    for (std::int64_t j = chunks.at(chunk).first; j < chunks.at(chunk).end(); ++j) {
      double* sums = result + j * left.positions.count;
      const std::int64_t top = lower ? j : 0;
      const Range factors = right.entries(j);
      for (std::int64_t entry = factors.first; entry < factors.end(); ++entry) {
        if (entry + 2 < factors.end()) {
          const std::int64_t ahead =
              left.matrix.starts[left.lines.first + right.position(entry + 2) + 1];
          __builtin_prefetch(rows + ahead);
          __builtin_prefetch(values + ahead);
        }
        const double factor = right.matrix.values[entry];
        const Range column = left.entries(right.position(entry));
        for (std::int64_t i = column.end() - 1; i >= column.first && rows[i] >= top; --i) {
          sums[rows[i]] += values[i] * factor;
        }
        terms += column.count;
        if (terms > kTermsPerCheckpoint)
          tasks.checkpoint(static_cast<double>(std::exchange(terms, 0)));
      }
    }
    tasks.checkpoint(static_cast<double>(terms));
  });
}

// Takes the inner dimension in blocks, so that the copies are small, and those in parts.
void multiply_two_sparse(const SparseProductJob& job, TaskGroup& tasks) {
  const PairwiseProblem& problem = job.problem;
  std::vector<std::int64_t> starts = column_starts(problem.left, tasks);
  if (!problem.right.same_as(problem.left)) {
    const std::vector<std::int64_t> others = column_starts(problem.right, tasks);
    for (std::size_t k = 0; k < starts.size(); ++k) starts[k] += others[k];
  }
  ColumnBuffer left_buffer;
  ColumnBuffer right_buffer;
  // Each part takes a pass over the result, which its terms must repay.
  const std::int64_t part_entries = std::max(kCachedEntries, job.result.size / 32);
  const std::int64_t block_entries = std::max(kBlockEntries, part_entries);
  for (const Range inner : cut_lines(starts.data(), problem.inner_dim(), block_entries)) {
    const MatrixView left = left_buffer.by_column(problem.left.some_columns(inner), tasks);
    const MatrixView right =
        right_buffer.by_column(problem.right.some_columns(inner).transposed(), tasks);
    for (const Range part : cut_lines(SparseBlock(left), part_entries)) {
      add_sparse_product(SparseBlock(left.some_columns(part)), SparseBlock(right.some_rows(part)),
                         problem.layout == Layout::symmetric, job.result.data, tasks);
    }
  }
}

// A cache line of values from as many rows of the dense operand. The loops over it are limited by
// memory, so wider vectors would gain little.
struct alignas(64) Lanes {
  static constexpr int kCount = 8;
  typedef double Pair __attribute__((vector_size(16)));
  Pair pairs[kCount / 2];

  GPUSTATS_INLINE void add(double factor, const Lanes& other) {
    GPUSTATS_UNROLL
    for (int i = 0; i < kCount / 2; ++i) pairs[i] += factor * other.pairs[i];
  }
  [[nodiscard]] double at(std::int64_t lane) const { return pairs[lane / 2][lane % 2]; }
};

// Copies a dense matrix of at most Lanes::kCount rows, with one Lanes for each column.
void pack_lanes(const MatrixView& dense, Lanes* panel, TaskGroup& tasks) {
  const Chunks chunks(dense.columns, 4 * kKiB);
  const std::int64_t row_step = dense.by_row() ? dense.stride : 1;
  const std::int64_t column_step = dense.by_row() ? 1 : dense.stride;
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    with_values(dense, [&](const auto* values) {
      for (std::int64_t k = chunks.at(chunk).first; k < chunks.at(chunk).end(); ++k) {
        double lanes[Lanes::kCount] = {};
        for (std::int64_t i = 0; i < dense.rows; ++i) {
          lanes[i] = to_real<double>(values[i * row_step + k * column_step]);
        }
        std::memcpy(panel + k, lanes, sizeof(lanes));
      }
    });
  });
}

// sums[i] += x[i, k] * panel[k], for every entry. Either way round, a sum takes its terms in the
// order of k.
void add_lanes(const SparseBlock& x, const Lanes* panel, Lanes* sums) {
  const double* values = x.matrix.values;
  for (std::int64_t line = 0; line < x.lines.count; ++line) {
    const Range entries = x.entries(line);
    if (x.lines_are_rows) {
      Lanes sum{};
      for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
        sum.add(values[entry], panel[x.position(entry)]);
      }
      sums[line] = sum;
    } else {
      const Lanes factors = panel[line];
      for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
        sums[x.position(entry)].add(values[entry], factors);
      }
    }
  }
}

// Adds sparse %*% t(dense) to a result whose rows and columns are these steps apart.
void multiply_by_dense(const MatrixView& sparse, const MatrixView& dense, double* result,
                       std::int64_t row_step, std::int64_t column_step, double terms,
                       TaskGroup& tasks) {
  // A panel, or a task's sums, of this many Lanes fit in the L2 cache. Cutting the inner dimension
  // costs a binary search or a sum for each row, which thin rows do not repay.
  constexpr std::int64_t kCachedLanes = 16 * kKiB;
  constexpr std::int64_t kEntriesPerCut = 64;
  const std::int64_t max_cuts = sparse.sparse->entries() / sparse.rows / kEntriesPerCut + 1;
  const Chunks inner_chunks(sparse.columns,
                            std::max(kCachedLanes, ceil_div(sparse.columns, max_cuts)));
  const std::int64_t tasks_each = SparseBlock(sparse).lines_are_rows ? 16 : 1;
  const Chunks row_chunks(sparse.rows,
                          std::min(kCachedLanes, ceil_div(sparse.rows, tasks_each * tasks.size())));
  const Chunks panels(dense.rows, Lanes::kCount);
  const double work =
      terms / static_cast<double>(panels.count() * inner_chunks.count() * row_chunks.count());
  const std::unique_ptr<Lanes[]> panel(new Lanes[inner_chunks.at(0).count]);
  std::vector<std::vector<Lanes>> thread_sums(tasks.size());

  for (std::int64_t step = 0; step < panels.count() * inner_chunks.count(); ++step) {
    const Range columns = panels.at(step / inner_chunks.count());
    const Range inner = inner_chunks.at(step % inner_chunks.count());
    pack_lanes(dense.block(columns, inner), panel.get(), tasks);
    tasks.run(row_chunks.count(), [&](std::int64_t chunk, int thread) {
      const Range rows = row_chunks.at(chunk);
      std::vector<Lanes>& sums = thread_sums[thread];
      sums.assign(rows.count, {});
      add_lanes(SparseBlock(sparse.block(rows, inner)), panel.get(), sums.data());
      double* corner = result + rows.first * row_step + columns.first * column_step;
      for (std::int64_t j = 0; j < columns.count; ++j) {
        for (std::int64_t i = 0; i < rows.count; ++i) {
          corner[i * row_step + j * column_step] += sums[i].at(j);
        }
      }
      tasks.checkpoint(work);
    });
  }
}

}  // namespace

RunStats run_on_cpu(const SparseProductJob& job, Sink& /*sink*/, const CallContext& call) {
  const Stopwatch stopwatch;
  const auto& [left, right, layout, arithmetic] = job.problem;
  require_invariant(job.result.size == left.rows * right.rows, "the result has the product's size");
  TaskGroup tasks(call, std::max(job.terms, 1.0));
  if (!right.is_sparse()) {
    multiply_by_dense(left, right, job.result.data, 1, left.rows, job.terms, tasks);
  } else if (!left.is_sparse()) {
    multiply_by_dense(right, left, job.result.data, left.rows, 1, job.terms, tasks);
  } else {
    multiply_two_sparse(job, tasks);
  }
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats
