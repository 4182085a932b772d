#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "association/prepare_correlations.h"
#include "runtime/device.h"

namespace gpustats {

// The prepared columns of a set of Correlations, and the way to run jobs on them. Those of dense
// input are held whole. Those of sparse input are held in one of two ways:
//   - Standardised values and ranks give all of a variable's zeros one value. They are held as a
//     sparse matrix with `fills`, which the product expands as it goes.
//   - Any others are not held. A job is cut into pairs of panels, which are prepared in turn.
class CorrelationColumns {
 public:
  CorrelationColumns(const Correlations& wanted, const CallContext& call);

  // Takes the same Correlations as a later call from R describes them, since views do not outlast
  // their call.
  void rebind(const Correlations& wanted) { wanted_ = wanted; }
  [[nodiscard]] const Correlations& wanted() const { return wanted_; }

  // Whether the prepared columns are held, so that any job can take x() and y().
  [[nodiscard]] bool is_held() const { return panel_width_ == 0; }

  // Operands with a row for each variable. Unless is_held(), only run() and column() may read them.
  [[nodiscard]] MatrixView x() const { return operand(x_, wanted_.inputs.x); }
  [[nodiscard]] MatrixView y() const {
    return wanted_.inputs.within_x ? x() : operand(y_, wanted_.inputs.y);
  }
  [[nodiscard]] const ColumnInfo& x_info(std::int64_t i) const { return variables_[i]; }
  [[nodiscard]] const ColumnInfo& y_info(std::int64_t i) const {
    return variables_[(wanted_.inputs.within_x ? 0 : wanted_.inputs.x.columns) + i];
  }
  // The variables of x, and then those of y if there is one.
  [[nodiscard]] const std::vector<ColumnInfo>& variables() const { return variables_; }
  // The time that the preparation took, as setup.
  [[nodiscard]] RunStats stats() const { return {seconds_}; }

  // Device::run() for a job on any rows of the operands.
  RunStats run(const Device& device, const AssociationJob& job, Sink& sink,
               const CallContext& call) const;
  RunStats run(const Device& device, const CorPairsJob& job, Sink& sink,
               const CallContext& call) const;

  // The prepared column of one row of an operand. It is written to `buffer` if it is not held.
  const double* column(const MatrixView& operand, std::int64_t row, Row& buffer,
                       TaskGroup& tasks) const;

 private:
  // The prepared columns of x or y: dense, sparse, or neither.
  struct Held {
    std::unique_ptr<PreparedColumns> dense;
    std::unique_ptr<double[]> values;
    std::vector<double> fills;
    SparseMatrix sparse{};
  };

  Held hold(const MatrixView& variables, const CallContext& call);
  [[nodiscard]] MatrixView operand(const Held& held, const MatrixView& variables) const;

  Correlations wanted_;
  std::int64_t panel_width_;  // 0 unless jobs are cut into panels
  std::vector<ColumnInfo> variables_;
  Held x_;
  Held y_;
  double seconds_ = 0;
};

}  // namespace gpustats
