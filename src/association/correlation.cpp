#include "association/correlation.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "pairwise/symmetric.h"

namespace gpustats {
namespace {

// Applies the rules of cor() and cov() to a job's values on their way into the result, which holds
// `rows` and the selected columns of the whole matrix.
class Finisher final : public ForwardingSink {
 public:
  Finisher(const CorrelationColumns& prepared, Range rows, const ColumnSelection& selection,
           MemorySink& result)
      : ForwardingSink(result),
        wanted_(prepared.wanted()),
        rows_(rows),
        first_column_(selection.columns.first),
        pairwise_rules_(selection.pairwise || wanted_.method == CorMethod::bicor),
        prepared_(prepared),
        values_(result.values()),
        correlates_(wanted_.params.covariance == 0) {
    for (std::int64_t i = 0; i < wanted_.inputs.x.columns; ++i) {
      if (is_undefined(prepared.x_info(i))) undefined_rows_.push_back(i);
    }
  }

  void store(Range run, const double* values) override {
    for_each_column(
        run, values, rows_.count, [&](std::int64_t column, Range local, const double* elements) {
          double* out = values_ + column * rows_.count + local.first;
          const std::int64_t j = first_column_ + column;
          const Range rows{rows_.first + local.first, local.count};
          if (wanted_.max_missing > 0) {
            copy_pairwise(j, rows, elements, out);
          } else {
            copy_complete(j, rows, elements, out);
          }
          const bool has_diagonal = wanted_.inputs.within_x && j >= rows.first && j < rows.end();
          if (has_diagonal && correlates_ && (!pairwise_rules_ || is_number(out[j - rows.first])))
            out[j - rows.first] = 1;
        });
  }

  [[nodiscard]] bool no_deviation() const { return no_deviation_; }

 private:
  // Whether all of a variable's results are NA or NaN. A constant does have covariances.
  [[nodiscard]] bool is_undefined(const ColumnInfo& info) const {
    return info.status != RowStatus::ok && (correlates_ || info.status != RowStatus::degenerate);
  }

  // Whether element (i, j) may cause the warning. Within x, one above the diagonal may be
  // arbitrary.
  [[nodiscard]] bool may_warn(std::int64_t i, std::int64_t j) const {
    return !wanted_.inputs.within_x || i > j || (i == j && pairwise_rules_);
  }

  void copy_pairwise(std::int64_t j, Range rows, const double* elements, double* out) {
    for (std::int64_t i = rows.first; i < rows.end(); ++i) {
      const double element = elements[i - rows.first];
      out[i - rows.first] =
          element == kNoDeviationFound && correlates_ ? missing(may_warn(i, j)) : element;
    }
  }

  // Without pairwise deletion, the variables' statuses tell which elements are undefined, so none
  // need be examined.
  void copy_complete(std::int64_t j, Range rows, const double* elements, double* out) {
    if (is_undefined(prepared_.y_info(j))) {
      for (std::int64_t i = rows.first; i < rows.end(); ++i)
        out[i - rows.first] = undefined_value(i, j);
      return;
    }
    if (correlates_ || wanted_.method == CorMethod::kendall) {
      std::copy_n(elements, rows.count, out);
    } else {
      const double per_df = 1 / std::sqrt(wanted_.params.observations - 1.0);
      const double y_deviation = prepared_.y_info(j).norm * per_df;
      for (std::int64_t i = rows.first; i < rows.end(); ++i) {
        out[i - rows.first] =
            elements[i - rows.first] * (prepared_.x_info(i).norm * per_df * y_deviation);
      }
    }
    for (auto i = std::lower_bound(undefined_rows_.begin(), undefined_rows_.end(), rows.first);
         i != undefined_rows_.end() && *i < rows.end(); ++i) {
      out[*i - rows.first] = undefined_value(*i, j);
    }
  }

  double undefined_value(std::int64_t i, std::int64_t j) {
    const RowStatus row = prepared_.x_info(i).status;
    const RowStatus column = prepared_.y_info(j).status;
    const bool constant =
        correlates_ && (row == RowStatus::degenerate || column == RowStatus::degenerate);
    if (row == RowStatus::missing) return missing(false);
    // Within x, cor() also warns of a constant column that comes after one with a missing value.
    if (column == RowStatus::missing)
      return missing(constant && wanted_.inputs.within_x && may_warn(i, j));
    return constant ? missing(may_warn(i, j)) : kNotANumber<double>;
  }

  double missing(bool warns) {
    if (warns && !no_deviation_) no_deviation_ = true;
    return wanted_.params.missing;
  }

  const Correlations& wanted_;
  Range rows_;
  std::int64_t first_column_;
  // Whether the diagonal is as under pairwise deletion: NA for a variable with no correlations.
  // WGCNA's bicor() has that rule for every `use`.
  bool pairwise_rules_;
  const CorrelationColumns& prepared_;
  double* values_;
  bool correlates_;
  std::vector<std::int64_t> undefined_rows_;  // the variables of x for which is_undefined()
  std::atomic<bool> no_deviation_{false};
};

}  // namespace

CorrelationResult compute_correlations(const Device& device, const CorrelationColumns& prepared,
                                       const ColumnSelection& selection, MemorySink& result,
                                       const CallContext& call) {
  const AssociationJob whole = prepared.wanted().job(prepared.x(), prepared.y(), selection.layout);
  const AssociationJob job = whole.for_columns(selection.columns);
  Finisher finisher(prepared, whole.problem.rows_of(selection.columns), selection, result);
  RunStats stats = prepared.stats();
  stats.add(prepared.run(device, job, finisher, call));
  finish_symmetric(job.problem, stats, result.values(), call);
  return {with_arithmetic(stats, job.problem.arithmetic), finisher.no_deviation()};
}

}  // namespace gpustats
