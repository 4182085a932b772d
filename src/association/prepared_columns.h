#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/sparse.h"
#include "distance/metric.h"
#include "runtime/call.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

// Turns each variable, once, into the prepared column that a statistic reads. Also has the vector
// operations that the preparations share.

namespace gpustats {

// The user's variables, which are columns.
struct Inputs {
  MatrixView x;
  MatrixView y;              // the same as `x` if `within_x`
  bool within_x;             // there is no y, so the pairs are those within x
  const std::int32_t* rows;  // the rows to use, rising from 1; null for all
  std::int32_t observations;
};

// Reads the rows in use of one column of `matrix`, which is the inputs' x or y.
void read_column(const Inputs& inputs, const MatrixView& matrix, std::int64_t column, Row& values);

// The outcome of preparing a variable. The status is `degenerate` for a constant, or for a variable
// that the covariates explain, and `invalid` for an infinite value.
struct ColumnInfo {
  RowStatus status;
  // The 2-norm of its deviations from the mean, where that is known. With covariates and no missing
  // values, it is that of its residuals.
  double norm;
};

// The prepared columns of all the inputs, each of `size` doubles.
class PreparedColumns {
 public:
  // Fills one prepared column from a variable's values, which it may overwrite. Any thread may call
  // it. If it is slow, it must call tasks.checkpoint().
  using Prepare = std::function<ColumnInfo(Row& values, double* prepared_column, TaskGroup& tasks)>;

  PreparedColumns(const Inputs& inputs, std::int64_t size, const Prepare& prepare,
                  const CallContext& call);

  // Each row of these views is a prepared column.
  [[nodiscard]] MatrixView x() const { return all().block(x_, {0, size_}); }
  [[nodiscard]] MatrixView y() const { return all().block(y_, {0, size_}); }
  [[nodiscard]] const ColumnInfo& x_info(std::int64_t i) const { return variables_[i]; }
  [[nodiscard]] const ColumnInfo& y_info(std::int64_t i) const { return variables_[y_.first + i]; }
  // The variables of x, and then those of y if there is one.
  [[nodiscard]] const std::vector<ColumnInfo>& variables() const { return variables_; }
  // The time that the preparation took, as setup.
  [[nodiscard]] RunStats stats() const { return {seconds_, 0, 0, 0, 0, 0}; }

 private:
  [[nodiscard]] MatrixView all() const {
    return host_matrix(values_.data(), size_, y_.end()).transposed();
  }

  Range x_;
  Range y_;
  std::int64_t size_;
  HostBuffer<double> values_;
  std::vector<ColumnInfo> variables_;
  double seconds_;
};

// Centres values and scales them to norm 1. Unless the status is `ok`, they are then of no use.
ColumnInfo standardise(double* values, std::int64_t count);

// Subtracts from `values` their projection on each of `count` contiguous orthonormal columns.
void project_out(double* values, const double* columns, std::int64_t count, std::int64_t rows,
                 TaskGroup& tasks);

// Divides values by their norm, or sets them to zero if that is at most `min_norm`. Returns the
// norm.
double normalise(double* values, std::int64_t count, double min_norm);

// Standardises column `index` of a contiguous matrix, projects out the columns before it, and
// returns normalise() of the residuals.
double orthonormalise(double* columns, std::int64_t index, std::int64_t rows, double min_norm,
                      TaskGroup& tasks);

}  // namespace gpustats
