#include "association/correlation.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

namespace gpustats {
namespace {

// Applies the rules of cor() and cov() to a backend's values on their way into the result, which
// has these rows and columns of the whole matrix.
class Finisher final : public ForwardingSink {
 public:
  Finisher(const Correlations& wanted, const Records& records, Range rows,
           const CorrelationCells& cells, MemorySink& result)
      : ForwardingSink(result),
        wanted_(wanted),
        rows_(rows),
        first_column_(cells.columns.first),
        pairwise_(cells.pairwise),
        records_(records),
        values_(result.values()),
        correlates_(wanted.design.covariance == 0) {
    for (std::int64_t i = 0; i < wanted.sample.x.columns; ++i) {
      if (has_no_values(records.x_variable(i))) odd_rows_.push_back(i);
    }
  }

  void store(Range run, const double* values) override {
    for_each_column(
        run, values, rows_.count, [&](std::int64_t column, Range own, const double* cells) {
          double* out = values_ + column * rows_.count + own.first;
          const std::int64_t j = first_column_ + column;
          const Range rows{rows_.first + own.first, own.count};
          if (wanted_.gaps > 0) {
            copy_pairwise(j, rows, cells, out);
          } else {
            copy_whole(j, rows, cells, out);
          }
          const bool has_diagonal = wanted_.sample.alone && j >= rows.first && j < rows.end();
          if (has_diagonal && correlates_ && (!pairwise_ || is_number(out[j - rows.first])))
            out[j - rows.first] = 1;
        });
  }

  [[nodiscard]] bool no_deviation() const { return no_deviation_; }

 private:
  [[nodiscard]] bool has_no_values(const Variable& variable) const {
    return variable.verdict != RowVerdict::fine &&
           (correlates_ || variable.verdict != RowVerdict::degenerate);
  }

  // A cell above the diagonal may be arbitrary.
  [[nodiscard]] bool may_warn(std::int64_t i, std::int64_t j) const {
    return !wanted_.sample.alone || i > j || (i == j && pairwise_);
  }

  void copy_pairwise(std::int64_t j, Range rows, const double* cells, double* out) {
    for (std::int64_t i = rows.first; i < rows.end(); ++i) {
      const double cell = cells[i - rows.first];
      out[i - rows.first] =
          cell == kNoDeviationFound && correlates_ ? missing(may_warn(i, j)) : cell;
    }
  }

  // The verdicts tell which cells have no value, so no cell need be looked at.
  void copy_whole(std::int64_t j, Range rows, const double* cells, double* out) {
    if (has_no_values(records_.y_variable(j))) {
      for (std::int64_t i = rows.first; i < rows.end(); ++i) out[i - rows.first] = no_value(i, j);
      return;
    }
    if (correlates_ || wanted_.method == Method::kendall) {
      std::copy_n(cells, rows.count, out);
    } else {
      const double share = 1 / std::sqrt(wanted_.design.observations - 1.0);
      const double y_deviation = records_.y_variable(j).length * share;
      for (std::int64_t i = rows.first; i < rows.end(); ++i) {
        out[i - rows.first] =
            cells[i - rows.first] * (records_.x_variable(i).length * share * y_deviation);
      }
    }
    for (auto i = std::lower_bound(odd_rows_.begin(), odd_rows_.end(), rows.first);
         i != odd_rows_.end() && *i < rows.end(); ++i) {
      out[*i - rows.first] = no_value(*i, j);
    }
  }

  double no_value(std::int64_t i, std::int64_t j) {
    const RowVerdict row = records_.x_variable(i).verdict;
    const RowVerdict column = records_.y_variable(j).verdict;
    const bool constant =
        correlates_ && (row == RowVerdict::degenerate || column == RowVerdict::degenerate);
    if (row == RowVerdict::missing) return missing(false);
    // Within x, cor() also warns of a constant column that comes after one with a gap.
    if (column == RowVerdict::missing)
      return missing(constant && wanted_.sample.alone && may_warn(i, j));
    return constant ? missing(may_warn(i, j)) : kNotANumber<double>;
  }

  double missing(bool warns) {
    if (warns && !no_deviation_) no_deviation_ = true;
    return wanted_.design.missing;
  }

  const Correlations& wanted_;
  Range rows_;
  std::int64_t first_column_;
  bool pairwise_;
  const Records& records_;
  double* values_;
  bool correlates_;
  std::vector<std::int64_t> odd_rows_;  // of the variables that have no values
  std::atomic<bool> no_deviation_{false};
};

}  // namespace

CorrelationOutcome compute_correlations(Backend& backend, const Correlations& wanted,
                                        const Records& records, const CorrelationCells& cells,
                                        MemorySink& result, const Call& call) {
  const AssociationJob whole = wanted.job(records.x(), records.y(), cells.layout);
  const AssociationJob job = whole.for_columns(cells.columns);
  Finisher finisher(wanted, records, whole.pairing.rows_of(cells.columns), cells, result);
  Report report = records.report();
  report.add(backend.associations(job, finisher, call));
  complete(job.pairing, report, result.values(), call);
  return {{report, job.pairing.arithmetic, false}, finisher.no_deviation()};
}

}  // namespace gpustats
