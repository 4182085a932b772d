#include "association/granger.h"

#include <algorithm>

#include "association/host_statistic.h"
#include "association/p_values.h"
#include "association/stat_granger.h"

namespace gpustats {
namespace {

// Residuals below this share of a series' variation are rounding errors.
constexpr double kLeastResiduals = 1e-12;

Variable write_lags(const Design& design, const Row& series, double* record, Team& team) {
  const Lagged<double*> out{design, record};
  const int lag = design.terms;
  const std::int64_t rows = design.observations;
  // Returns the length that the earlier columns leave of this one.
  const auto add_column = [&](int index, int delay, double least) {
    std::copy_n(series.begin() + (lag - delay), rows, out.column(index));
    return orthonormalise(record, index, rows, least, team);
  };
  out.rank() = 0;
  for (int i = 0; i < lag; ++i) {
    const double length = add_column(i, i + 1, kAliasTolerance);
    const bool kept = length > kAliasTolerance;
    out.tolerances()[i] = kept ? kAliasTolerance / length : kInfinity;
    out.rank() += kept ? 1 : 0;
  }
  add_column(lag, 0, kLeastResiduals);
  return {RowVerdict::fine, 0};
}

}  // namespace

Outcome compute_granger(Backend& backend, const Sample& sample, std::int32_t lag,
                        MemorySink& statistics, double* p_values, const Call& call) {
  Design design = plain_design(kNotANumber<double>, sample.observations - lag);
  design.terms = lag;
  const auto rewrite = [&](const Row& series, double* record, Team& team) {
    return write_lags(design, series, record, team);
  };
  const Records records(sample, Lagged<double*>::size(design), rewrite, call);
  const Pairing pairing{records.x(), records.y(), Layout::dense, Element::float64};
  Report report = records.report();
  report.add(backend.associations({pairing, design, Measure::granger, 0}, statistics, call));

  constexpr std::int64_t kCellsPerTask = 8 * kKiB;
  const Pieces pieces(pairing.cells().size(), kCellsPerTask);
  Team team(call);
  team.run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    HostMeasure<Granger> again(design, team);
    for (auto cell = pieces.at(piece).first; cell < pieces.at(piece).end(); ++cell) {
      const double* cause = record_at(pairing.left, cell % pairing.left.rows);
      const double* effect = record_at(pairing.right, cell / pairing.left.rows);
      double& statistic = statistics.values()[cell];
      auto added = static_cast<int>(Lagged<const double*>{design, cause}.rank());
      if (cause == effect) statistic = 0;
      if (!is_number(statistic)) {
        const Granger test = again.run(cause, effect, 0);
        statistic = test.statistic();
        added = test.state.added;
      }
      p_values[cell] =
          upper_tail_of_f(statistic, added, Granger::residual_freedom(design, {effect, 1}, added));
    }
  });
  return {report, Element::float64, false};
}

}  // namespace gpustats
