#include "association/granger.h"

#include <algorithm>

#include "association/host_statistic.h"
#include "association/p_values.h"
#include "association/stat_granger.h"

namespace gpustats {
namespace {

// Residuals below this share of a series' variation are rounding errors.
constexpr double kMinResiduals = 1e-12;

// Writes the Lagged column of a series.
ColumnInfo write_lags(const StatParams& params, const Row& series, double* prepared_column,
                      TaskGroup& tasks) {
  const Lagged<double*> out{params, prepared_column};
  const int lag = params.terms;
  const std::int64_t rows = params.observations;
  // Returns the norm of this column's residuals on the earlier ones.
  const auto add_column = [&](int index, int delay, double min_norm) {
    std::copy_n(series.begin() + (lag - delay), rows, out.column(index));
    return orthonormalise(prepared_column, index, rows, min_norm, tasks);
  };
  out.rank() = 0;
  for (int i = 0; i < lag; ++i) {
    const double norm = add_column(i, i + 1, kAliasTolerance);
    const bool kept = norm > kAliasTolerance;
    out.tolerances()[i] = kept ? kAliasTolerance / norm : kInfinity;
    out.rank() += kept ? 1 : 0;
  }
  add_column(lag, 0, kMinResiduals);
  return {RowStatus::ok, 0};
}

}  // namespace

RunStats compute_granger(const Device& device, const Inputs& inputs, std::int32_t lag,
                         MemorySink& statistics, OutputView<double> p_values,
                         const CallContext& call) {
  StatParams params = plain_params(kNotANumber<double>, inputs.observations - lag);
  params.terms = lag;
  const auto prepare = [&](const Row& series, double* prepared_column, TaskGroup& tasks) {
    return write_lags(params, series, prepared_column, tasks);
  };
  const PreparedColumns prepared(inputs, Lagged<double*>::size(params), prepare, call);
  const PairwiseProblem problem{prepared.x(), prepared.y(), Layout::dense, DType::float64};
  RunStats stats = prepared.stats();
  stats.add(device.run(AssociationJob{problem, params, PairStatistic::granger}, statistics, call));

  // Adds the p-values, and computes again each pair for which Granger::value() gave NaN.
  constexpr std::int64_t kElementsPerTask = 8 * kKiB;
  const Chunks chunks(problem.shape().size(), kElementsPerTask);
  TaskGroup tasks(call);
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    HostStatistic<Granger> on_host(params, tasks);
    for (auto element = chunks.at(chunk).first; element < chunks.at(chunk).end(); ++element) {
      const double* cause = column_at(problem.left, element % problem.left.rows);
      const double* effect = column_at(problem.right, element / problem.left.rows);
      double& statistic = statistics.values()[element];
      auto added = static_cast<int>(Lagged<const double*>{params, cause}.rank());
      if (cause == effect) statistic = 0;
      if (!is_number(statistic)) {
        const Granger test = on_host.run(cause, effect, 0);
        statistic = test.statistic();
        added = test.state.added;
      }
      p_values[element] =
          upper_tail_of_f(statistic, added, Granger::residual_df(params, {effect, 1}, added));
    }
  });
  return stats;
}

}  // namespace gpustats
