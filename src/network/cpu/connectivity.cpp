#include <algorithm>
#include <vector>

#include "base/sums.h"
#include "network/job.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

// Connectivities on the CPU, from a strip of the correlation matrix at a time.
namespace gpustats {
namespace {

constexpr std::int64_t kStripCorrelations = 4 * kMiB;
constexpr std::int64_t kMinStripGenes = 96;

// Each power of the similarities is the one before times a factor, which changes only with the step
// between the powers. `column` holds the gene's correlations, and is overwritten.
void sum_powers(const ConnectivityJob& job, std::int64_t gene, double* column,
                std::vector<double>& scratch) {
  const std::int64_t genes = job.correlations.problem.left.rows;
  std::int64_t missing = 0;
  for (std::int64_t i = 0; i < genes; ++i) {
    const bool counts = i != gene && is_correlation(column[i]);
    missing += i != gene && !counts ? 1 : 0;
    column[i] = counts ? similarity(job.type, column[i]) : 0;
  }
  job.sums[job.power_count * genes + gene] = static_cast<double>(missing);

  scratch.assign(2 * genes, 1);
  double* adjacencies = scratch.data();
  double* factors = adjacencies + genes;
  double last_step = 0;
  for (std::int32_t p = 0; p < job.power_count; ++p) {
    const double step = job.powers[p] - (p == 0 ? 0 : job.powers[p - 1]);
    if (step != last_step) {
      std::transform(column, column + genes, factors,
                     [raise = Power(step)](double base) { return raise.of(base); });
    }
    last_step = step;
    job.sums[p * genes + gene] =
        sum_of(genes, [&](std::int64_t i) { return adjacencies[i] *= factors[i]; });
  }
}

}  // namespace

RunStats run_on_cpu(const ConnectivityJob& job, Sink& /*sink*/, const CallContext& call) {
  const std::int64_t genes = job.correlations.problem.left.rows;
  const Chunks strips(genes, round_up(ceil_div(kStripCorrelations, genes), kMinStripGenes));
  HostBuffer<double> correlations(genes * strips.at(0).count);
  std::vector<std::vector<double>> scratch(call.resources.threads);
  TaskGroup tasks(call, static_cast<double>(genes));
  RunStats stats;
  for (std::int64_t index = 0; index < strips.count(); ++index) {
    const Range strip = strips.at(index);
    stats.add(run_on_cpu(job.correlations.for_columns(strip), correlations.sink(),
                         SubProgress(call, strip, genes).call()));
    tasks.checkpoint(static_cast<double>(strip.count));
    tasks.run(strip.count, [&](std::int64_t j, int thread) {
      sum_powers(job, strip.first + j, correlations.data() + j * genes, scratch[thread]);
    });
  }
  return stats;
}

}  // namespace gpustats
