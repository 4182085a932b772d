#pragma once

#include <cstdint>

#include "association/job.h"
#include "association/prepared_columns.h"

namespace gpustats {

enum class CorMethod : std::int32_t { pearson, spearman, kendall };

// Makes a StatParams's basis from finite doubles, with room for one more column than they have.
// Returns the number of its columns.
int write_basis(const MatrixView& covariates, double* basis, const CallContext& call);

struct Correlations {
  Inputs inputs;  // of two observations or more
  CorMethod method;
  StatParams params;  // with a basis of more than one column, they are partial
  // The most gaps in a column, if each pair is to use the rows that it has. If this is 0, a column
  // with a gap has no correlations.
  std::int64_t missing_count;
  DType arithmetic;

  [[nodiscard]] PairStatistic statistic() const;
  [[nodiscard]] PreparedColumns prepared(const CallContext& call) const;
  [[nodiscard]] AssociationJob job(const MatrixView& left, const MatrixView& right,
                                   Layout layout) const;
};

}  // namespace gpustats
