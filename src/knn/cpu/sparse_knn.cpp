// Runs a SparseNeighbourJob on the CPU. The references are taken in blocks, each in CSC form, which
// is an inverted index: a query visits only the references that share a column with it.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/stopwatch.h"
#include "distance/metrics_transformed.h"
#include "knn/job.h"
#include "matrix/compress.h"

namespace gpustats {
namespace {

constexpr std::int64_t kIndexedEntries = 8 * kMiB;
// The sums of a block of this many references fit in the L2 cache.
constexpr std::int64_t kCachedReferences = 32 * kKiB;
// Where few pairs share a column, the cache matters less than looking up each query in each block.
constexpr std::int64_t kMaxReferences = 512 * kKiB;
// With fewer terms than this for each reference, it is quicker to follow the terms again than to
// scan all the sums.
constexpr double kScannedShare = 0.125;

// One query's top-k list, as a heap with the farthest neighbour first.
class CosineHeap {
 public:
  CosineHeap(Neighbour* list, std::int64_t count, double norm, double missing)
      : list_(list), count_(count), norm_(norm), missing_(missing) {
    set_bound();
  }

  // Whether a reference is too far to enter the list. The test takes no root and no division.
  [[nodiscard]] bool rules_out(double sum, double norm) const {
    return sum * std::fabs(sum) < min_square_ * norm;
  }
  [[nodiscard]] bool is_undefined() const { return std::isnan(norm_); }

  // Returns whether the reference has entered the list.
  bool push(double sum, double norm, std::int64_t index) {
    const Neighbour candidate{Cosine::from_product(sum, norm, norm_, missing_),
                              static_cast<double>(index)};
    if (!candidate.before(list_[0])) return false;
    std::pop_heap(list_, list_ + count_, is_before);
    list_[count_ - 1] = candidate;
    std::push_heap(list_, list_ + count_, is_before);
    set_bound();
    return true;
  }

  static bool is_before(const Neighbour& a, const Neighbour& b) { return a.before(b); }

 private:
  // A neighbour needs a cosine r with r |r| >= min_square_ / norm_. The margin is far above the
  // rounding errors. It is NaN, which rules nothing out, while the list ends in an NA.
  void set_bound() {
    const double r = 1 - list_[0].distance - 1e-12;
    min_square_ = r * std::fabs(r) * norm_;
  }

  Neighbour* list_;
  std::int64_t count_;
  double norm_;
  double missing_;
  double min_square_ = 0;
};

// One block of references, against one query after another. Each thread needs its own.
class BlockSearch {
 public:
  // `sums` has a zero for each reference, and has again after each query.
  BlockSearch(const MatrixView& index, const double* norms, std::int64_t first, double* sums)
      : index_(*index.sparse), norms_(norms), first_(first), sums_(sums) {}

  // Merges the references into the list of the i-th query. Returns the number of terms.
  std::int64_t search(const SparseBlock& queries, std::int64_t i, CosineHeap& heap) {
    std::int64_t terms = 0;
    for_each_term(queries, i, [&](std::int32_t row, double term) {
      sums_[row] += term;
      ++terms;
    });
    if (static_cast<double>(terms) >= kScannedShare * index_.positions) {
      for (std::int32_t row = 0; row < index_.positions; ++row) take(row, heap);
    } else {
      push_orthogonal(heap);
      for_each_term(queries, i, [&](std::int32_t row, double /*term*/) {
        if (sums_[row] != 0) take(row, heap);
      });
    }
    return terms;
  }

 private:
  template <class Visit>
  void for_each_term(const SparseBlock& queries, std::int64_t i, Visit visit) const {
    const std::int32_t* rows = index_.indices;
    const double* values = index_.values;
    const Range entries = queries.entries(i);
    for (std::int64_t entry = entries.first; entry < entries.end(); ++entry) {
      const double factor = queries.matrix.values[entry];
      const std::int32_t* column = index_.starts + queries.position(entry);
      const std::int64_t end = column[1];
      GPUSTATS_UNROLL
      for (std::int64_t k = column[0]; k < end; ++k) visit(rows[k], values[k] * factor);
    }
  }

  void take(std::int32_t row, CosineHeap& heap) {
    const double sum = std::exchange(sums_[row], 0);
    if (!heap.rules_out(sum, norms_[row])) heap.push(sum, norms_[row], first_ + row);
  }

  // The references whose sum is zero are at distance 1, or NA. Ties go to the lower index, so once
  // one at distance 1 is turned away, all later ones would be.
  void push_orthogonal(CosineHeap& heap) const {
    for (std::int32_t row = 0; row < index_.positions; ++row) {
      if (sums_[row] != 0 || heap.push(0, norms_[row], first_ + row)) continue;
      if (heap.is_undefined() || !std::isnan(norms_[row])) return;
    }
  }

  const SparseMatrix& index_;
  const double* norms_;
  std::int64_t first_;
  double* sums_;
};

}  // namespace

RunStats run_on_cpu(const SparseNeighbourJob& job, Sink& sink, const CallContext& call) {
  const Stopwatch stopwatch;
  const PairwiseProblem problem = job.products();
  const SparseBlock references(problem.left);
  const SparseBlock queries(problem.right);
  const std::int64_t count = job.search.count;
  const double missing = job.search.distances.missing;
  std::vector<Neighbour> lists(problem.right.rows * count, Neighbour::sentinel(missing));
  TaskGroup tasks(call, static_cast<double>(problem.shape().size()));
  const Chunks chunks(
      problem.right.rows,
      std::min<std::int64_t>(256, ceil_div(problem.right.rows, 4 * std::int64_t{tasks.size()})));

  ColumnBuffer buffer;
  std::vector<std::vector<double>> thread_sums(tasks.size());
  const std::int64_t max_rows =
      job.terms_per_pair < kScannedShare ? kMaxReferences : kCachedReferences;
  for (const Range part : cut_lines(references, kIndexedEntries)) {
    const Chunks blocks(part.count, ceil_div(part.count, ceil_div(part.count, max_rows)));
    for (std::int64_t block = 0; block < blocks.count(); ++block) {
      const Range rows{part.first + blocks.at(block).first, blocks.at(block).count};
      const MatrixView index = buffer.by_column(problem.left.some_rows(rows), tasks);
      const double* norms = references.matrix.norms + references.lines.first + rows.first;
      tasks.run(chunks.count(), [&](std::int64_t chunk, int thread) {
        thread_sums[thread].resize(rows.count);
        BlockSearch search(index, norms, rows.first, thread_sums[thread].data());
        const Range own = chunks.at(chunk);
        for (std::int64_t i = own.first; i < own.end(); ++i) {
          CosineHeap heap(&lists[i * count], count, queries.matrix.norms[queries.lines.first + i],
                          missing);
          if (search.search(queries, i, heap) + count > kCachedReferences) tasks.checkpoint();
        }
        tasks.checkpoint(static_cast<double>(own.count * rows.count));
      });
    }
  }
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    for (std::int64_t i = chunks.at(chunk).first; i < chunks.at(chunk).end(); ++i) {
      Neighbour* list = &lists[i * count];
      std::sort_heap(list, list + count, CosineHeap::is_before);
      store_structs(sink, {i * count, count}, list);
      if (count > kKiB) tasks.checkpoint();
    }
  });
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats
