#pragma once

#include <cstdint>

#include "association/job.h"
#include "association/prepared_columns.h"

// Chooses the statistic for a set of correlations, and prepares the columns that it reads.

namespace gpustats {

enum class CorMethod : std::int32_t { pearson, spearman, kendall, bicor };

// Writes StatParams::basis for covariates that are finite doubles, and returns its number of
// columns. `basis` must have space for one more column than `covariates` has.
int write_basis(const MatrixView& covariates, double* basis, const CallContext& call);

// The correlations or covariances that a call asks for.
struct Correlations {
  Inputs inputs;  // with two observations or more
  CorMethod method;
  StatParams params;  // a basis of more than one column makes the correlations partial
  // For pairwise deletion, the most missing values in any column. If this is 0, a column with a
  // missing value has no correlations.
  std::int64_t max_missing;
  DType arithmetic;

  [[nodiscard]] PairStatistic statistic() const;
  // The number of doubles in a prepared column.
  [[nodiscard]] std::int64_t prepared_size() const;
  // As PreparedColumns::Prepare.
  ColumnInfo prepare(Row& values, double* prepared_column, TaskGroup& tasks) const;
  // The prepared columns of some variables: x, y, or a range of the columns of either.
  [[nodiscard]] PreparedColumns prepared(const MatrixView& variables,
                                         const CallContext& call) const;
  [[nodiscard]] AssociationJob job(const MatrixView& left, const MatrixView& right,
                                   Layout layout) const;
};

}  // namespace gpustats
