#include "matrix/integer_range.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "base/chunks.h"
#include "base/numeric.h"
#include "base/sparse.h"

namespace gpustats {
namespace {

constexpr std::int64_t kInspectedPerTask = 64 * kKiB;

IntegerRange integer_range_of(const MatrixView& x, TaskGroup& tasks) {
  const Chunks2d chunks = chunks_of(x, kInspectedPerTask, kInspectedPerTask);
  std::vector<std::vector<double>> buffers(tasks.size());
  std::vector<IntegerRange> parts(tasks.size());
  std::atomic<bool> all_integers{true};
  tasks.run(chunks.count(), [&](std::int64_t chunk, int thread) {
    if (!all_integers) return;
    parts[thread].add(
        as_dense(x.block(chunks.rows(chunk), chunks.columns(chunk)), buffers[thread]));
    if (!parts[thread].all_integers) all_integers = false;
  });
  IntegerRange all;
  for (const IntegerRange& part : parts) all.add(part);
  return all;
}

}  // namespace

void IntegerRange::add(double value) {
  if (std::isnan(value)) {
    has_missing = true;
  } else if (std::fabs(value) <= kMaxInteger && static_cast<std::int32_t>(value) == value) {
    min = std::min(min, static_cast<std::int64_t>(value));
    max = std::max(max, static_cast<std::int64_t>(value));
  } else {
    all_integers = false;
  }
}

void IntegerRange::add(const IntegerRange& other) {
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  has_missing |= other.has_missing;
  all_integers &= other.all_integers;
}

void IntegerRange::add(const MatrixView& host) {
  IntegerRange own;
  with_values(host, [&](const auto* values) {
    for (std::int64_t j = 0; j < host.major_size() && own.all_integers; ++j) {
      for (std::int64_t i = 0; i < host.minor_size(); ++i) {
        own.add(to_real<double>(values[j * host.stride + i]));
      }
    }
  });
  add(own);
}

IntegerRange integer_range(const PairwiseProblem& problem, TaskGroup& tasks) {
  // `right` goes first, since it is usually the smaller: the queries of kNN, or the k-means
  // centres.
  IntegerRange integers = integer_range_of(problem.right, tasks);
  if (integers.all_integers && !problem.left.same_as(problem.right))
    integers.add(integer_range_of(problem.left, tasks));
  return integers;
}

}  // namespace gpustats
