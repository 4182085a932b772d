#include "distance/distance.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <optional>

#include "distance/metrics.h"
#include "matrix/inspect.h"
#include "runtime/memory_sink.h"

namespace gpustats {
namespace {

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

RunStats run_with_metric(DistanceJob& job, const CallContext& call,
                         const std::function<RunStats()>& run) {
  choose_arithmetic(job, call);
  RunStats stats = run();
  Metrics::with(job.metric, [&](auto metric) {
    if (metric.kIntegerSum == IntegerSum::presences && stats.saw_non_finite != 0 &&
        infinity_meets_number(job.problem, call)) {
      stats.warns = 1;
    }
  });
  return with_arithmetic(stats, job.problem.arithmetic);
}

// R lets an operand stay on the device only if it is finite.
bool has_no_infinity(const PairwiseProblem& job, const CallContext& call) {
  const auto has_none = [&](const MatrixView& x) {
    return x.space == MemorySpace::device || !any_infinite(x, call);
  };
  return has_none(job.left) && has_none(job.right);
}

RunStats compute_distances(const JobRunner<DistanceJob>& device, DistanceJob job, Range columns,
                           Sink& sink, const CallContext& call) {
  const PairwiseProblem problem = job.problem.for_columns(columns);
  const std::int64_t size = problem.shape().size();
  if (size == 0 || problem.inner_dim() == 0) {
    if (size > 0) store_constant(sink, size, job.missing, call);
    return with_arithmetic({}, problem.arithmetic);
  }
  InfinityDetector detector(sink);
  RunStats stats = run_with_metric(
      job, call, [&] { return device.run(job.for_columns(columns), detector, call); });
  if (detector.found() && has_no_infinity(job.problem, call)) stats.warns = 1;
  return stats;
}

}  // namespace gpustats
