#include "association/correlation_columns.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "association/small_qr.h"
#include "association/stat_pearson.h"
#include "association/stat_ranks.h"
#include "base/sums.h"
#include "matrix/ranking.h"

namespace gpustats {
namespace {

// Replaces standardised values by their residuals on the basis, of length 1. With gaps, they only
// come near that, which is enough for PartialCorrelation.
RowVerdict residualise(double* unit, const Design& design, const double* gap_rows,
                       std::int64_t gaps, Team& team) {
  const std::int64_t rows = design.observations;
  for (int round = 0; round < (gaps == 0 ? 2 : 4); ++round) {
    project_out(unit, design.basis, design.terms, rows, team);
    for (std::int64_t i = 0; i < gaps; ++i) unit[static_cast<int>(gap_rows[i])] = 0;
  }
  const bool explained = normalise(unit, rows, kAliasTolerance) <= kAliasTolerance;
  return explained ? RowVerdict::degenerate : RowVerdict::fine;
}

// The inner product of two such records is their correlation. NaN stands for none.
Variable write_unit(const Design& design, const Row& values, double* record, Team& team) {
  std::copy(values.begin(), values.end(), record);
  Variable variable = standardise(record, design.observations);
  if (variable.verdict == RowVerdict::fine && design.terms > 1) {
    variable.verdict = residualise(record, design, nullptr, 0, team);
  }
  const bool usable = variable.verdict == RowVerdict::fine ||
                      (variable.verdict == RowVerdict::degenerate && design.covariance != 0);
  if (!usable) std::fill_n(record, design.observations, kNotANumber<double>);
  return variable;
}

Variable write_gapped(const Design& design, std::int64_t most_gaps, Row& values, double* record,
                      Team& team) {
  const Gapped<double*> out{design, record};
  const std::int64_t rows = design.observations;
  std::copy(values.begin(), values.end(), out.raw());
  std::fill_n(out.gap_rows(), most_gaps, 0.0);
  std::int64_t gaps = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    values[row - gaps] = values[row];
    if (std::isnan(values[row])) out.gap_rows()[gaps++] = static_cast<double>(row);
  }
  Variable variable = standardise(values.data(), rows - gaps);
  const bool fine = variable.verdict == RowVerdict::fine;
  for (std::int64_t row = 0, next = 0; row < rows; ++row) {
    out.unit()[row] = fine && !std::isnan(out.raw()[row]) ? values[next++] : 0;
  }
  if (fine && design.terms > 1) {
    variable.verdict = residualise(out.unit(), design, out.gap_rows(), gaps, team);
  }

  for (int term = 0; term < design.terms; ++term) {
    out.loadings()[term] = dot(design.basis + term * rows, out.unit(), rows);
  }
  for (std::int64_t row = 0; row < rows; ++row) out.unit()[row] += 0.0;  // mends -0
  for (std::int64_t i = 0; i < gaps; ++i) out.unit()[static_cast<int>(out.gap_rows()[i])] = -0.0;
  out.length() = variable.verdict == RowVerdict::fine ? variable.length : kInfinity;
  out.gap_count() = static_cast<double>(gaps);
  return variable;
}

// The two parts that association/stat_ranks.h describes.
Variable write_ranks(Measure measure, bool allows_gaps, const Ranking& ranking, const Row& values,
                     double* record) {
  constexpr std::int32_t kNoRow = PairOfRanks::kNoRow;
  const auto rows = static_cast<std::int64_t>(values.size());
  std::fill_n(record, rows, same_bits<double>(Two{0, 0}));
  std::fill_n(record + rows, rows, same_bits<double>(Two{kNoRow, kNoRow}));
  const auto put = [&](std::int64_t half, std::int32_t entry) {
    std::memcpy(reinterpret_cast<char*>(record + rows) + half * sizeof(entry), &entry,
                sizeof(entry));
  };
  if (measure == Measure::spearman) {
    for (std::int64_t row = 0, gaps = 0; row < rows; ++row) {
      if (std::isnan(values[row])) put(2 * gaps++ + 1, static_cast<std::int32_t>(row));
    }
  }
  if (ranking.size() < (allows_gaps ? 1 : rows)) return {RowVerdict::missing, 0};

  bool constant = false;
  ranking.for_each_tie([&](Range places) {
    constant = places.count == ranking.size();
    const Two span{static_cast<std::int32_t>(places.first),
                   static_cast<std::int32_t>(places.end())};
    for (std::int32_t place = span.first; place < span.second; ++place) {
      const std::int32_t row = ranking.index_at(place);
      record[row] = same_bits<double>(span);
      if (measure == Measure::kendall) {
        put(places.first + place, row);
        put(places.end() + place, ~row);
      } else {
        put(2 * std::int64_t{row}, place);
      }
    }
  });
  return {constant ? RowVerdict::degenerate : RowVerdict::fine, 0};
}

}  // namespace

int write_basis(const Operand& covariates, double* basis, const Call& call) {
  const std::int64_t rows = covariates.rows;
  Team team(call);
  std::fill_n(basis, rows, 1 / std::sqrt(static_cast<double>(rows)));
  int terms = 1;
  for (std::int64_t i = 0; i < covariates.columns; ++i) {
    std::copy_n(static_cast<const double*>(covariates.data) + i * rows, rows, basis + terms * rows);
    terms += orthonormalise(basis, terms, rows, kAliasTolerance, team) > kAliasTolerance ? 1 : 0;
  }
  return terms;
}

Measure Correlations::measure() const {
  if (method == Method::kendall) return Measure::kendall;
  if (gaps == 0) return Measure::inner_product;
  if (method == Method::spearman) return Measure::spearman;
  return design.terms > 1 ? Measure::partial : Measure::pearson;
}

Records Correlations::records(const Call& call) const {
  const Measure kind = measure();
  const std::int64_t rows = design.observations;
  if (method == Method::pearson) {
    const auto rewrite = [&](Row& values, double* record, Team& team) {
      return gaps == 0 ? write_unit(design, values, record, team)
                       : write_gapped(design, gaps, values, record, team);
    };
    return {sample, gaps == 0 ? rows : Gapped<double*>::size(design, gaps), rewrite, call};
  }
  const auto rewrite = [&](Row& values, double* record, Team& team) {
    const Ranking ranking(values, &team);
    if (kind == Measure::kendall) return write_ranks(kind, gaps > 0, ranking, values, record);
    if (ranking.size() == rows) ranking.put_centred_ranks(values);
    const Variable whole = write_unit(design, values, record, team);
    if (kind == Measure::inner_product) return whole;
    record[rows] = static_cast<double>(rows - ranking.size());
    return write_ranks(kind, true, ranking, values, record + rows + 1);
  };
  const std::int64_t size = kind == Measure::inner_product ? rows
                            : kind == Measure::kendall     ? 2 * rows
                                                           : 3 * rows + 1;
  return {sample, size, rewrite, call};
}

AssociationJob Correlations::job(const Operand& left, const Operand& right, Layout layout) const {
  // Values of length 1 cannot overflow a float, and those that underflow it do not matter.
  const Element real = measure() == Measure::inner_product ? arithmetic : Element::float64;
  return {{left, right, layout, real}, design, measure(), 0};
}

}  // namespace gpustats
