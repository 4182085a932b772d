#include "core/correlation.h"

#include <atomic>
#include <cmath>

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
      double* out = values_ + j * height;
      scales_ ? scale(j, rows, cells, out) : bound(j, rows, cells, out);
      const bool has_diagonal = wanted_.sample.alone && j >= rows.first && j < rows.end();
      if (has_diagonal && correlates_ && (!pairwise_ || is_number(out[j]))) out[j] = 1;
    });
  }

  [[nodiscard]] bool no_deviation() const { return no_deviation_; }

 private:
  void scale(std::int64_t j, Range rows, const double* cells, double* out) {
    const double share = 1 / std::sqrt(wanted_.design.observations - 1.0);
    const double y_deviation = records_.y_variable(j).length * share;
    for (std::int64_t i = rows.first; i < rows.end(); ++i) {
      const double cell = cells[i - rows.first];
      const double x_deviation = records_.x_variable(i).length * share;
      out[i] = is_number(cell) ? cell * (x_deviation * y_deviation) : none(i, j, cell);
    }
  }

  void bound(std::int64_t j, Range rows, const double* cells, double* out) {
    for (std::int64_t i = rows.first; i < rows.end(); ++i) {
      const double cell = out[i] = cells[i - rows.first];
      if (std::fabs(cell) <= 1) continue;
      out[i] = !std::isfinite(cell) ? none(i, j, cell) : correlates_ ? within_one(cell) : cell;
    }
  }

  // For a cell that is not finite. One above the diagonal may be arbitrary, and so never warns.
  double none(std::int64_t i, std::int64_t j, double cell) {
    const bool alone = wanted_.sample.alone;
    const bool counts = !alone || i > j || (i == j && pairwise_);
    if (wanted_.gaps > 0) return correlates_ && cell == kNoDeviationFound ? missing(counts) : cell;
    const RowVerdict row = records_.x_variable(i).verdict;
    const RowVerdict column = records_.y_variable(j).verdict;
    const bool constant =
        correlates_ && (row == RowVerdict::degenerate || column == RowVerdict::degenerate);
    if (row == RowVerdict::missing) return missing(false);
    // Within x, cor() also warns of a constant column that comes after one with a gap.
    if (column == RowVerdict::missing) return missing(counts && constant && alone);
    return constant ? missing(counts) : kNotANumber<double>;
  }

  double missing(bool warns) {
    if (warns && !no_deviation_) no_deviation_ = true;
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
  complete(job.pairing, report, result.values(), call);
  return {{report, job.pairing.arithmetic, false}, finisher.no_deviation()};
}

}  // namespace gpustats
