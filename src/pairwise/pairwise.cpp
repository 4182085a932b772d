#include "pairwise/pairwise.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "distance/metrics.h"
#include "matrix/inspect.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Two such blocks fit in a core's second-level cache.
constexpr std::int64_t kMirrorEdge = 128;

// For operands with no columns.
void store_constant(Sink& sink, std::int64_t size, double value, const CallContext& call) {
  const Chunks chunks(size, kPageValues, sink.page_phase());
  const std::vector<double> values(std::min(size, kPageValues), value);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    sink.store(chunks.at(chunk), values.data());
  });
}

// Hardware keeps or loses the payload that tells NA from NaN as it pleases, and floats lose it.
void mark_missing(double* values, const PairwiseProblem& job, double missing,
                  const CallContext& call) {
  const std::vector<bool> rows = rows_with_missing(job.left, call);
  const std::vector<bool> columns = rows_with_missing(job.right, call);
  const TileShape shape = job.shape();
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

// Notes whether any value on its way to the target is infinite.
class InfinityDetector final : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void store(Range run, const double* values) override {
    target().store(run, values);
    // In vectors, which at -O2 compilers do not find themselves.
    typedef double Doubles __attribute__((vector_size(2 * sizeof(double))));
    const Doubles infinities{kInfinity, kInfinity};
    auto found = Doubles{} == infinities;
    for (std::int64_t i = 0; i + 1 < run.count; i += 2) {
      Doubles pair;
      std::memcpy(&pair, values + i, sizeof(pair));
      found |= pair == infinities;
    }
    const bool last = run.count > 0 && values[run.count - 1] == kInfinity;
    if (found[0] != 0 || found[1] != 0 || last) found_ = true;
  }

  [[nodiscard]] bool found() const { return found_; }

 private:
  std::atomic<bool> found_{false};
};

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
      tasks.checkpoint(0);
    }
  });
}

void finish_symmetric(const PairwiseProblem& job, const RunStats& stats, double* values,
                      const CallContext& call) {
  if (job.layout == Layout::symmetric && job.left.rows == job.right.rows && stats.mirrored == 0) {
    mirror(values, job.left.rows, call);
  }
}

void choose_arithmetic(DistanceJob& job, const CallContext& call) {
  if (job.problem.arithmetic == DType::float64) return;
  std::optional<double> largest;
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    // A root above the first could overflow where the sum does not.
    if (metric.kSingle != SinglePrecision::never && metric.degree() >= 1) {
      largest = largest_if_floats_fit(job.problem, metric.degree(), call);
    }
    // A pair of floats resolves gaps of 2^-46 of that, whose powers must not underflow to nothing.
    if (largest > 0 && largest < std::exp2(46 - 150 / metric.degree())) largest.reset();
  });
  job.largest = largest.value_or(0);
  if (!largest) job.problem.arithmetic = DType::float64;
}

Outcome run_with_metric(DistanceJob& job, const CallContext& call,
                        const std::function<RunStats()>& run) {
  choose_arithmetic(job, call);
  const RunStats stats = run();
  bool warns = false;
  Metrics::with(job.metric, [&](auto metric) {
    warns = metric.kIntegerSum == IntegerSum::presences && stats.saw_non_finite != 0 &&
            infinity_meets_number(job.problem, call);
  });
  return {stats, job.problem.arithmetic, warns};
}

// R lets an operand stay on the device only if it is finite.
bool has_no_infinity(const PairwiseProblem& job, const CallContext& call) {
  const auto has_none = [&](const MatrixView& x) {
    return x.space == MemorySpace::device || !any_infinite(x, call);
  };
  return has_none(job.left) && has_none(job.right);
}

Outcome compute_distances(Backend& backend, DistanceJob job, Range columns, Sink& sink,
                          const CallContext& call) {
  const PairwiseProblem problem = job.problem.for_columns(columns);
  const std::int64_t size = problem.shape().size();
  if (size == 0) return {{}, problem.arithmetic, false};
  if (problem.inner_dim() == 0) {
    store_constant(sink, size, job.missing, call);
    return {{}, problem.arithmetic, false};
  }
  InfinityDetector detector(sink);
  Outcome outcome = run_with_metric(
      job, call, [&] { return backend.distances(job.for_columns(columns), detector, call); });
  outcome.warns |= detector.found() && has_no_infinity(job.problem, call);
  return outcome;
}

Outcome compute_product(Backend& backend, PairwiseProblem job, double missing, MemorySink& sink,
                        const CallContext& call) {
  const std::int64_t size = job.shape().size();
  if (size == 0) return {{}, job.arithmetic, false};
  if (job.inner_dim() == 0) {
    store_constant(sink, size, 0, call);
    return {{}, job.arithmetic, false};
  }
  if (job.arithmetic == DType::float32 && !largest_if_floats_fit(job, 2, call)) {
    job.arithmetic = DType::float64;
  }
  const RunStats stats = backend.product(job, sink, call);
  finish_symmetric(job, stats, sink.values(), call);
  if (stats.saw_non_finite != 0) mark_missing(sink.values(), job, missing, call);
  return {stats, job.arithmetic, false};
}

}  // namespace gpustats
