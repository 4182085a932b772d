#include "association/correlation_columns.h"

#include <algorithm>

#include "association/host_statistic.h"
#include "association/select_pairs.h"
#include "base/stopwatch.h"
#include "matrix/compress.h"

namespace gpustats {
namespace {

constexpr std::int64_t kMaxPanelBytes = 64 * kMiB;

// The variables in a panel, or 0 if the prepared columns are to be held.
std::int64_t choose_panel_width(const Correlations& wanted, const Resources& resources) {
  const Inputs& inputs = wanted.inputs;
  const bool keeps_pattern = wanted.statistic() == PairStatistic::inner_product &&
                             wanted.params.terms <= 1 && inputs.rows == nullptr;
  const auto needs_panels = [&](const MatrixView& x) {
    return x.is_sparse() && (!keeps_pattern || SparseBlock(x).lines_are_rows);
  };
  if (!needs_panels(inputs.x) && !needs_panels(inputs.y)) return 0;
  return ceil_div(std::min(kMaxPanelBytes, resources.device_bytes),
                  wanted.prepared_size() * kBytes<double>);
}

// Takes the result of a pair of panels, and stores it in its block of the whole result.
class BlockSink final : public UnpagedSink {
 public:
  BlockSink(Sink& whole, std::int64_t whole_rows, Range rows, std::int64_t first_column)
      : whole_(whole), whole_rows_(whole_rows), rows_(rows), first_column_(first_column) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, rows_.count, [&](std::int64_t j, Range part, const double* own) {
      whole_.store({(first_column_ + j) * whole_rows_ + rows_.first + part.first, part.count}, own);
    });
  }

 private:
  Sink& whole_;
  std::int64_t whole_rows_;
  Range rows_;
  std::int64_t first_column_;
};

}  // namespace

CorrelationColumns::CorrelationColumns(const Correlations& wanted, const CallContext& call)
    : wanted_(wanted), panel_width_(choose_panel_width(wanted, call.resources)) {
  const Stopwatch stopwatch;
  x_ = hold(wanted.inputs.x, call);
  if (!wanted.inputs.within_x) y_ = hold(wanted.inputs.y, call);
  seconds_ = stopwatch.seconds();
}

// Also appends to variables_.
CorrelationColumns::Held CorrelationColumns::hold(const MatrixView& variables,
                                                  const CallContext& call) {
  Held held;
  if (panel_width_ == 0 && !variables.is_sparse()) {
    // NOLINTNEXTLINE(modernize-make-unique): it cannot be moved
    held.dense.reset(new PreparedColumns(wanted_.prepared(variables, call)));
    variables_.insert(variables_.end(), held.dense->variables().begin(),
                      held.dense->variables().end());
    return held;
  }
  if (panel_width_ == 0) {
    held.sparse = *variables.sparse;
    held.values.reset(new double[held.sparse.entries()]);
    held.fills.resize(variables.columns);
    held.sparse.values = held.values.get();
    held.sparse.fills = held.fills.data();
  }
  const auto first = static_cast<std::int64_t>(variables_.size());
  variables_.resize(first + variables.columns);
  const Chunks chunks(variables.columns, ceil_div(kPageValues, variables.rows));
  TaskGroup tasks(call);
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    Row values;
    Row prepared(wanted_.prepared_size());
    for (std::int64_t j = chunks.at(chunk).first; j < chunks.at(chunk).end(); ++j) {
      read_column(wanted_.inputs, variables, j, values);
      variables_[first + j] = wanted_.prepare(values, prepared.data(), tasks);
      if (panel_width_ > 0) continue;
      held.fills[j] = compress_line(SparseBlock(variables), j, prepared.data(), held.values.get());
    }
  });
  return held;
}

MatrixView CorrelationColumns::operand(const Held& held, const MatrixView& variables) const {
  if (panel_width_ > 0) return variables.transposed();
  return held.dense ? held.dense->x() : sparse_view(held.sparse).transposed();
}

const double* CorrelationColumns::column(const MatrixView& operand, std::int64_t row, Row& buffer,
                                         TaskGroup& tasks) const {
  if (panel_width_ == 0) return column_at(as_dense(operand.some_rows({row, 1}), buffer), 0);
  Row values;
  read_column(wanted_.inputs, operand.transposed(), row, values);
  buffer.resize(wanted_.prepared_size());
  wanted_.prepare(values, buffer.data(), tasks);
  return buffer.data();
}

RunStats CorrelationColumns::run(const Device& device, const AssociationJob& job, Sink& sink,
                                 const CallContext& call) const {
  if (panel_width_ == 0) return device.run(job, sink, call);
  const auto& [left, right, layout, arithmetic] = job.problem;
  const Tiling tiling{left.rows, right.rows, layout, panel_width_, panel_width_};
  RunStats stats{};
  std::int64_t done = 0;
  const Chunks strips(right.rows, panel_width_);
  for (std::int64_t strip = 0; strip < strips.count(); ++strip) {
    const Range columns = strips.at(strip);
    const PreparedColumns across = wanted_.prepared(right.some_rows(columns).transposed(), call);
    const Range all_rows = job.problem.rows_of(columns);
    const Chunks panels(all_rows.count, panel_width_);
    for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
      const Range rows{all_rows.first + panels.at(panel).first, panels.at(panel).count};
      SubProgress progress(call, {done, rows.count * columns.count}, tiling.size());
      done += rows.count * columns.count;
      const PreparedColumns down =
          wanted_.prepared(left.some_rows(rows).transposed(), progress.call());
      BlockSink block(sink, left.rows, rows, columns.first);
      stats.add(down.stats());
      stats.add(device.run(wanted_.job(down.x(), across.x(), panel == 0 ? layout : Layout::dense),
                           block, progress.call()));
    }
  }
  stats.mirrored = 0;
  return stats;
}

RunStats CorrelationColumns::run(const Device& device, const CorPairsJob& job, Sink& sink,
                                 const CallContext& call) const {
  if (panel_width_ == 0) return device.run(job, sink, call);
  const auto columns = [&](Range range, Sink& scores, const CallContext& stage) {
    return run(device, job.correlations.for_columns(range), scores, stage);
  };
  return select_pairs_on_host(job, columns, sink, call);
}

}  // namespace gpustats
