#include "association/prepare_correlations.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "association/small_qr.h"
#include "association/stat_pearson.h"
#include "association/stat_ranks.h"
#include "base/sums.h"
#include "distance/row_transforms.h"
#include "matrix/ranking.h"

namespace gpustats {
namespace {

// Replaces standardised values by their residuals on the basis, scaled to norm 1. With missing
// values the residuals are only approximate, which is enough for PartialCorrelation. Returns their
// norm before that scaling.
ColumnInfo residualise(double* unit, const StatParams& params, const double* missing_rows,
                       std::int64_t missing_count, TaskGroup& tasks) {
  const std::int64_t rows = params.observations;
  for (int round = 0; round < (missing_count == 0 ? 2 : 4); ++round) {
    project_out(unit, params.basis, params.terms, rows, tasks);
    for (std::int64_t i = 0; i < missing_count; ++i) unit[static_cast<int>(missing_rows[i])] = 0;
  }
  const double norm = normalise(unit, rows, kAliasTolerance);
  return {norm <= kAliasTolerance ? RowStatus::degenerate : RowStatus::ok, norm};
}

// Writes a prepared column of norm 1, so that the inner product of two is their correlation. A
// variable that has no correlations is filled with NaN.
ColumnInfo write_unit(const StatParams& params, const Row& values, double* prepared_column,
                      TaskGroup& tasks) {
  std::copy(values.begin(), values.end(), prepared_column);
  ColumnInfo info = standardise(prepared_column, params.observations);
  if (info.status == RowStatus::ok && params.terms > 1) {
    const ColumnInfo residuals = residualise(prepared_column, params, nullptr, 0, tasks);
    info = {residuals.status, info.norm * residuals.norm};
  }
  const bool usable = info.status == RowStatus::ok ||
                      (info.status == RowStatus::degenerate && params.covariance != 0);
  if (!usable) std::fill_n(prepared_column, params.observations, kNotANumber<double>);
  return info;
}

// Scales values by a power of two so that the largest finite one is near 2^500. Then no difference
// overflows, and neither does the reciprocal of a MAD that is 2^1500 times smaller.
void scale_for_biweight(Row& values) {
  double largest = 0;
  for (const double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::fabs(value));
  }
  const int exponent = largest == 0 ? 0 : 500 - std::ilogb(largest);
  for (double& value : values) value = std::ldexp(value, exponent);
}

// write_unit() for the biweight midcorrelation, which is Pearson's if the MAD is zero.
ColumnInfo write_biweights(const StatParams& params, const Ranking& ranking, const Row& values,
                           double* prepared_column, TaskGroup& tasks) {
  Row weighted = values;
  if (!to_weighted_deviations(weighted, ranking, params.max_outliers))
    return write_unit(params, values, prepared_column, tasks);
  std::copy(weighted.begin(), weighted.end(), prepared_column);
  return {RowStatus::ok, normalise(prepared_column, params.observations, 0)};
}

// Writes an IncompleteColumn.
ColumnInfo write_incomplete(const StatParams& params, std::int64_t max_missing, Row& values,
                            double* prepared_column, TaskGroup& tasks) {
  const IncompleteColumn<double*> out{params, prepared_column};
  const std::int64_t rows = params.observations;
  std::copy(values.begin(), values.end(), out.raw());
  std::fill_n(out.missing_rows(), max_missing, 0.0);
  std::int64_t missing_count = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    values[row - missing_count] = values[row];
    if (std::isnan(values[row])) out.missing_rows()[missing_count++] = static_cast<double>(row);
  }
  ColumnInfo info = standardise(values.data(), rows - missing_count);
  const bool ok = info.status == RowStatus::ok;
  for (std::int64_t row = 0, next = 0; row < rows; ++row) {
    out.unit()[row] = ok && !std::isnan(out.raw()[row]) ? values[next++] : 0;
  }
  if (ok && params.terms > 1) {
    info.status = residualise(out.unit(), params, out.missing_rows(), missing_count, tasks).status;
  }

  for (int term = 0; term < params.terms; ++term) {
    out.loadings()[term] = dot(params.basis + term * rows, out.unit(), rows);
  }
  for (std::int64_t row = 0; row < rows; ++row) out.unit()[row] += 0.0;  // turns -0 into 0
  for (std::int64_t i = 0; i < missing_count; ++i)
    out.unit()[static_cast<int>(out.missing_rows()[i])] = -0.0;
  out.norm() = info.status == RowStatus::ok ? info.norm : kInfinity;
  out.missing_count() = static_cast<double>(missing_count);
  return info;
}

// Writes the two tables that association/stat_ranks.h describes.
ColumnInfo write_ranks(PairStatistic statistic, bool allows_missing, const Ranking& ranking,
                       const Row& values, double* prepared_column) {
  constexpr std::int32_t kNoRow = PairOfRanks::kNoRow;
  const auto rows = static_cast<std::int64_t>(values.size());
  std::fill_n(prepared_column, rows, bit_cast<double>(IntPair{0, 0}));
  std::fill_n(prepared_column + rows, rows, bit_cast<double>(IntPair{kNoRow, kNoRow}));
  const auto put = [&](std::int64_t half, std::int32_t entry) {
    std::memcpy(reinterpret_cast<char*>(prepared_column + rows) + half * sizeof(entry), &entry,
                sizeof(entry));
  };
  if (statistic != PairStatistic::kendall) {
    for (std::int64_t row = 0, missing_count = 0; row < rows; ++row) {
      if (std::isnan(values[row])) put(2 * missing_count++ + 1, static_cast<std::int32_t>(row));
    }
  }
  if (ranking.size() < (allows_missing ? 1 : rows)) return {RowStatus::missing, 0};

  bool constant = false;
  ranking.for_each_tie([&](Range positions) {
    constant = positions.count == ranking.size();
    const IntPair ties{static_cast<std::int32_t>(positions.first),
                       static_cast<std::int32_t>(positions.end())};
    for (std::int32_t position = ties.first; position < ties.second; ++position) {
      const std::int32_t row = ranking.index_at(position);
      prepared_column[row] = bit_cast<double>(ties);
      if (statistic == PairStatistic::kendall) {
        put(positions.first + position, row);
        put(positions.end() + position, ~row);
      } else {
        put(2 * std::int64_t{row}, position);
      }
    }
  });
  return {constant ? RowStatus::degenerate : RowStatus::ok, 0};
}

}  // namespace

int write_basis(const MatrixView& covariates, double* basis, const CallContext& call) {
  const std::int64_t rows = covariates.rows;
  TaskGroup tasks(call);
  std::fill_n(basis, rows, 1 / std::sqrt(static_cast<double>(rows)));
  int terms = 1;
  for (std::int64_t i = 0; i < covariates.columns; ++i) {
    std::copy_n(static_cast<const double*>(covariates.data) + i * rows, rows, basis + terms * rows);
    terms += orthonormalise(basis, terms, rows, kAliasTolerance, tasks) > kAliasTolerance ? 1 : 0;
  }
  return terms;
}

PairStatistic Correlations::statistic() const {
  if (method == CorMethod::kendall) return PairStatistic::kendall;
  if (max_missing == 0) return PairStatistic::inner_product;
  if (method == CorMethod::spearman) return PairStatistic::spearman;
  if (method == CorMethod::bicor) return PairStatistic::bicor;
  return params.terms > 1 ? PairStatistic::partial : PairStatistic::pearson;
}

std::int64_t Correlations::prepared_size() const {
  const std::int64_t rows = params.observations;
  if (statistic() == PairStatistic::inner_product) return rows;
  if (method == CorMethod::pearson) return IncompleteColumn<double*>::size(params, max_missing);
  if (method == CorMethod::kendall) return 2 * rows;
  return (method == CorMethod::bicor ? 4 : 3) * rows + 1;
}

ColumnInfo Correlations::prepare(Row& values, double* prepared_column, TaskGroup& tasks) const {
  if (method == CorMethod::pearson) {
    return max_missing == 0 ? write_unit(params, values, prepared_column, tasks)
                            : write_incomplete(params, max_missing, values, prepared_column, tasks);
  }
  const PairStatistic kind = statistic();
  const std::int64_t rows = params.observations;
  if (method == CorMethod::bicor) scale_for_biweight(values);
  const Ranking ranking(values, &tasks);
  if (kind == PairStatistic::kendall)
    return write_ranks(kind, max_missing > 0, ranking, values, prepared_column);
  if (method == CorMethod::spearman && ranking.size() == rows) ranking.put_centred_ranks(values);
  const ColumnInfo whole = method == CorMethod::bicor
                               ? write_biweights(params, ranking, values, prepared_column, tasks)
                               : write_unit(params, values, prepared_column, tasks);
  if (kind == PairStatistic::inner_product) return whole;
  for (std::int64_t i = 0; kind == PairStatistic::bicor && i < rows; ++i) {
    prepared_column[3 * rows + 1 + i] = i < ranking.size() ? values[ranking.index_at(i)] : 0;
  }
  prepared_column[rows] = static_cast<double>(rows - ranking.size());
  return write_ranks(kind, true, ranking, values, prepared_column + rows + 1);
}

PreparedColumns Correlations::prepared(const MatrixView& variables, const CallContext& call) const {
  return {{variables, variables, true, inputs.rows, inputs.observations},
          prepared_size(),
          [this](Row& values, double* column, TaskGroup& tasks) {
            return prepare(values, column, tasks);
          },
          call};
}

AssociationJob Correlations::job(const MatrixView& left, const MatrixView& right,
                                 Layout layout) const {
  // A column of norm 1 cannot overflow a float, and its values that underflow do not matter.
  const DType real = statistic() == PairStatistic::inner_product ? arithmetic : DType::float64;
  return {{left, right, layout, real}, params, statistic()};
}

}  // namespace gpustats
