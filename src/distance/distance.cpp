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
    // The vectors are explicit, since compilers do not vectorise this loop at -O2.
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
  std::optional<double> max_abs;
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    // With a degree under 1, finish() raises the sum to a power above 1, which could overflow a
    // float where the sum does not.
    if (metric.kSingle != SinglePrecision::never && metric.degree() >= 1) {
      max_abs = max_abs_if_floats_fit(job.problem, metric.degree(), call);
    }
    // A FloatPair resolves differences of 2^-46 times `max_abs`. Their powers must not underflow to
    // zero, as a float does at 2^-150.
    if (max_abs > 0 && max_abs < std::exp2(46 - 150 / metric.degree())) max_abs.reset();
  });
  job.max_abs = max_abs.value_or(0);
  if (!max_abs) job.problem.arithmetic = DType::float64;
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

// An operand in device memory needs no check: the R code leaves it there only if it is finite.
bool has_no_infinity(const PairwiseProblem& problem, const CallContext& call) {
  const auto has_none = [&](const MatrixView& x) {
    return x.space == MemorySpace::device || !any_infinite(x, call);
  };
  return has_none(problem.left) && has_none(problem.right);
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
