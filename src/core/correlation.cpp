#include "core/correlation.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

namespace gpustats {
namespace {

// Applies the rules of cor() and cov() to a backend's values on their way into the result.
class Finisher final : public ForwardingSink {
 public:
  Finisher(const Correlations& wanted, bool pairwise, const Records& records, MemorySink& result)
      : ForwardingSink(result),
        wanted_(wanted),
        pairwise_(pairwise),
        records_(records),
        values_(result.values()),
        correlates_(wanted.design.covariance == 0),
        scales_(!correlates_ && wanted.measure() == Measure::inner_product) {}

  void store(Range run, const double* values) override {
    const std::int64_t height = wanted_.sample.x.columns;
    for_each_column(run, values, height, [&](std::int64_t j, Range rows, const double* cells) {
      // What lies above the diagonal of a symmetric result is arbitrary.
      const std::int64_t first = wanted_.sample.alone ? std::max(rows.first, j) : rows.first;
      if (first >= rows.end()) return;
      finish(j, {first, rows.end() - first}, cells + (first - rows.first),
             values_ + j * height + first);
    });
  }

  [[nodiscard]] bool no_deviation() const { return no_deviation_; }

 private:
  void finish(std::int64_t j, Range rows, const double* cells, double* out) {
    const double share = 1.0 / (wanted_.design.observations - 1);
    const double y_length = records_.y_variable(j).length;
    const bool correlates = correlates_;
    const bool scales = scales_;
    for (std::int64_t k = 0; k < rows.count; ++k) {
      const double cell = cells[k];
      if (scales) {
        const double x_length = records_.x_variable(rows.first + k).length;
        out[k] =
            is_number(cell) ? cell * share * x_length * y_length : none(rows.first + k, j, cell);
      } else if (std::fabs(cell) <= 1) {
        out[k] = cell;
      } else if (std::isfinite(cell)) {
        out[k] = correlates ? within_one(cell) : cell;
      } else {
        out[k] = none(rows.first + k, j, cell);
      }
    }
    const bool on_diagonal = wanted_.sample.alone && rows.first == j;
    if (on_diagonal && correlates && (!pairwise_ || is_number(out[0]))) out[0] = 1;
  }

  // For a cell that is not finite.
  double none(std::int64_t i, std::int64_t j, double cell) {
    const double missing = wanted_.design.missing;
    if (wanted_.gaps > 0) return correlates_ && cell == kNoDeviationFound ? warn() : cell;
    const RowVerdict row = records_.x_variable(i).verdict;
    const RowVerdict column = records_.y_variable(j).verdict;
    const bool alone = wanted_.sample.alone;
    if (correlates_ && alone && i == j && !pairwise_) return 1;
    if (row == RowVerdict::missing) return missing;
    // Within x, cor() also warns of a constant column that comes after one with a gap.
    if (column == RowVerdict::missing && !alone) return missing;
    const bool constant = row == RowVerdict::degenerate || column == RowVerdict::degenerate;
    if (constant && correlates_) return warn();
    return column == RowVerdict::missing ? missing : kNotANumber<double>;
  }

  double warn() {
    if (!no_deviation_) no_deviation_ = true;
    return wanted_.design.missing;
  }

  const Correlations& wanted_;
  bool pairwise_;
  const Records& records_;
  double* values_;
  bool correlates_;
  bool scales_;
  std::atomic<bool> no_deviation_{false};
};

}  // namespace

CorrelationOutcome compute_correlations(Backend& backend, const Correlations& wanted, bool pairwise,
                                        MemorySink& result, const Call& call) {
  const Sample& sample = wanted.sample;
  const Records records = wanted.records(call);
  const AssociationJob job =
      wanted.job(records.x(), records.y(), sample.alone ? Layout::symmetric : Layout::dense);
  Finisher finisher(wanted, pairwise, records, result);
  Report report = records.report();
  report.add(backend.associations(job, finisher, call));
  if (sample.alone) mirror(result.values(), sample.x.columns, call);
  return {{report, job.pairing.arithmetic, false}, finisher.no_deviation()};
}

}  // namespace gpustats
