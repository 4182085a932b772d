#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "distance/metric.h"
#include "runtime/call.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats {

// The user's variables, which are columns.
struct Inputs {
  MatrixView x;
  MatrixView y;              // the same as `x` if that is alone
  bool alone;                // there is no y, so the pairs are those within x
  const std::int32_t* rows;  // those in use, counted from 1; null for all
  std::int32_t observations;
};

// What came of rewriting a variable. `invalid` stands for an infinite value.
struct ColumnInfo {
  RowStatus status;
  double length;  // of its deviations from the mean, where that is known
};

// The record of every variable in a sample.
class PreparedColumns {
 public:
  // Fills a record, and may spoil the values. Any thread may call it. One that is slow has
  // checkpoints in the team.
  using Prepare = std::function<ColumnInfo(Row& values, double* prepared_column, TaskGroup& tasks)>;

  PreparedColumns(const Inputs& inputs, std::int64_t size, const Prepare& prepare,
                  const CallContext& call);

  [[nodiscard]] MatrixView x() const { return all().block(x_, {0, size_}); }
  [[nodiscard]] MatrixView y() const { return all().block(y_, {0, size_}); }
  [[nodiscard]] const ColumnInfo& x_info(std::int64_t i) const { return variables_[i]; }
  [[nodiscard]] const ColumnInfo& y_info(std::int64_t i) const { return variables_[y_.first + i]; }
  // Those of x, and then those of y.
  [[nodiscard]] const std::vector<ColumnInfo>& variables() const { return variables_; }
  // The time that they took.
  [[nodiscard]] RunStats stats() const { return {seconds_, 0, 0, 0, 0, 0}; }

 private:
  [[nodiscard]] MatrixView all() const {
    return host_matrix(values_.data(), size_, y_.end()).transposed();
  }

  Range x_;
  Range y_;
  std::int64_t size_;
  Buffer<double> values_;
  std::vector<ColumnInfo> variables_;
  double seconds_;
};

// Centres values and gives them length 1. Unless they are `ok`, they are then of no use.
ColumnInfo standardise(double* values, std::int64_t count);

// Takes out of `values` their part along each of some orthonormal columns, which are adjacent.
void project_out(double* values, const double* columns, std::int64_t count, std::int64_t rows,
                 TaskGroup& tasks);

// Divides values by their length, unless that is at most `least`: they then become zero. Returns
// the length.
double normalise(double* values, std::int64_t count, double least);

// Standardises one of some adjacent columns, projects out those before it, and normalises it.
double orthonormalise(double* columns, std::int64_t index, std::int64_t rows, double least,
                      TaskGroup& tasks);

}  // namespace gpustats
