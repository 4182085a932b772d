#pragma once

#include <cstdint>

#include "association/prepared_columns.h"
#include "runtime/call.h"

namespace gpustats {

enum class Method : std::int32_t { pearson, spearman, kendall };

// Makes a Design's basis from finite doubles, with room for one more column than they have. Returns
// the number of its columns.
int write_basis(const Operand& covariates, double* basis, const Call& call);

struct Correlations {
  Sample sample;  // of two observations or more
  Method method;
  Design design;  // with a basis of more than one column, they are partial
  // The most gaps in a column, if each pair is to use the rows that it has. If this is 0, a column
  // with a gap has no correlations.
  std::int64_t gaps;
  Element arithmetic;

  [[nodiscard]] Measure measure() const;
  [[nodiscard]] Records records(const Call& call) const;
  [[nodiscard]] AssociationJob job(const Operand& left, const Operand& right, Layout layout) const;
};

}  // namespace gpustats
