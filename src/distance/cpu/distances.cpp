#include "distance/cpu/distances.h"

#include <algorithm>

#include "distance/metrics.h"
#include "matrix/integer_range.h"

namespace gpustats {
namespace {

constexpr std::int32_t kMaxExactFloat = 1 << 24;

// Whether floats, which have twice the SIMD lanes, give the same sums as doubles. They do if the
// values are whole numbers, and no value or sum exceeds 2^24 in absolute value.
bool floats_are_exact(const DistanceJob& job, const CallContext& call) {
  const PairwiseProblem& problem = job.problem;
  const auto columns = static_cast<double>(problem.inner_dim());
  const bool worth_inspecting =
      std::min(problem.left.rows, problem.right.rows) >= 96 && columns >= 16;
  bool exact = false;
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    using Metric = decltype(metric);
    if constexpr (Metric::kSingle == SinglePrecision::rounded &&
                  Metric::kIntegerSum != IntegerSum::none) {
      // Dropped columns are counted in a float too.
      if (!worth_inspecting || problem.inner_dim() > kMaxExactFloat) return;
      TaskGroup tasks(call);
      const IntegerRange integers = integer_range(problem, tasks);
      if (!integers.all_integers || std::max(integers.max, -integers.min) > kMaxExactFloat) return;
      const auto span = static_cast<double>(std::max(integers.max, integers.min) - integers.min);
      // No sum exceeds that of two rows that differ by `span` in every column.
      exact = Metric::min_reliable_sum(span, columns) <= kMaxExactFloat;
    }
  });
  return exact;
}

}  // namespace

cpu::DistanceKernel::DistanceKernel(const DistanceJob& job, const CallContext& call)
    : job_(job),
      floats_are_exact_(job.problem.arithmetic == DType::float64 && floats_are_exact(job, call)) {}

bool cpu::DistanceKernel::operator()(const TileWork& work) const {
  DistanceTile compute = kDistanceTilePortable;
#ifdef GPUSTATS_X86_KERNELS
  if (work.instruction_set == InstructionSet::avx512) compute = kDistanceTileAvx512;
  if (work.instruction_set == InstructionSet::avx2) compute = kDistanceTileAvx2;
#endif
  return compute(job_, floats_are_exact_, work);
}

RunStats cpu::DistanceKernel::with_path(RunStats stats) const {
  Metrics::with(job_.metric, [&](auto metric) {
    if (metric.kSingle == SinglePrecision::paired) stats.path = ComputePath::doubles;
  });
  if (floats_are_exact_) stats.path = ComputePath::integers;
  return stats;
}

RunStats run_on_cpu(const DistanceJob& job, Sink& sink, const CallContext& call) {
  const cpu::DistanceKernel kernel(job, call);
  return kernel.with_path(cpu::run_tiles(job.problem, cpu::kTileLoopEdges, sink, call, kernel));
}

}  // namespace gpustats
