#pragma once

#include <cstdint>

#include "association/statistic.h"
#include "base/matrix_view.h"
#include "base/tile.h"
#include "hclust/linkage.h"
#include "runtime/sink.h"

// The contract between the drivers and the backends. The plain structs also cross the CUDA
// library's C edge: they hold fixed-width fields only, and a change to one needs a new kAbiVersion.

namespace gpustats {

// Cell (i, j) of the result reduces row i of `left` with row j of `right` along their columns.
// Backends get at least one cell and one column.
struct PairwiseProblem {
  MatrixView left;
  MatrixView right;
  Layout layout;
  DType arithmetic;  // float32 or float64

  [[nodiscard]] std::int64_t inner_dim() const { return left.columns; }
  [[nodiscard]] TileShape shape() const {
    return {left.rows, right.rows, layout == Layout::packed};
  }
  // The rows that some columns of the result have. Unless it is dense, they start on the diagonal.
  [[nodiscard]] Range rows_of(Range columns) const {
    const std::int64_t first = layout == Layout::dense ? 0 : columns.first;
    return {first, left.rows - first};
  }
  // Those columns, as a result of their own.
  [[nodiscard]] PairwiseProblem for_columns(Range columns) const {
    const Range all{0, inner_dim()};
    return {left.block(rows_of(columns), all), right.block(columns, all), layout, arithmetic};
  }
};

struct DistanceJob {
  PairwiseProblem problem;
  const char* metric;  // a kName from distance/metrics.h
  double p;
  double missing;      // R's NA, for pairs with no usable column
  double largest = 0;  // for float32: no finite value of the operands is larger in size

  [[nodiscard]] DistanceJob for_columns(Range columns) const {
    return {problem.for_columns(columns), metric, p, missing, largest};
  }
};

// For each row of `right`, its `count` nearest rows of `left`, which has at least as many.
struct NeighbourJob {
  DistanceJob distances;  // dense
  std::int64_t count;
};

// Clusters at least two points.
struct HclustJob {
  DistanceJob distances;  // packed; unused if `given` has data
  MatrixView given;       // R's packed triangle, as one column
  std::int64_t points;
  const double* sizes;  // of the cluster that each point stands for
  Linkage linkage;

  [[nodiscard]] TileShape shape() const { return {points, points, true}; }
};

// Each row of the pairing's operands is a variable's record, and they are stored by row.
struct AssociationJob {
  PairwiseProblem problem;  // dense or symmetric
  StatParams params;
  PairStatistic statistic;
  std::int32_t unused;

  [[nodiscard]] AssociationJob for_columns(Range columns) const {
    return {problem.for_columns(columns), params, statistic, 0};
  }
  // The product that a measure may start from.
  [[nodiscard]] PairwiseProblem observations() const {
    const Range columns{0, params.observations};
    return {problem.left.block({0, problem.left.rows}, columns),
            problem.right.block({0, problem.right.rows}, columns), problem.layout,
            problem.arithmetic};
  }
};

// The strong cells of a job of correlations: each column's `top` strongest, which needs a dense
// layout, or if that is 0 all that reach the threshold.
struct CorPairsJob {
  AssociationJob correlations;
  std::int64_t top;
  double threshold;
};

struct Resources {
  std::int64_t device_bytes;
  std::int32_t device;
  std::int32_t threads;
};

// An arithmetic that gives the answer of doubles, and that a backend took in place of the job's.
enum class ComputePath : std::int32_t { as_requested, doubles, integers };

// Seconds in each stage. On a GPU the stages overlap.
struct RunStats {
  double setup;
  double upload;
  double compute;
  double download;
  std::int32_t saw_non_finite;  // whether an operand holds NA, NaN or an infinity
  std::int32_t prefiltered;     // the queries whose neighbours a filter has settled
  std::int32_t mirrored = 0;    // whether the upper half of a symmetric result was written too
  ComputePath path = ComputePath::as_requested;

  void add(const RunStats& other) {
    setup += other.setup;
    upload += other.upload;
    compute += other.compute;
    download += other.download;
    saw_non_finite |= other.saw_non_finite;
    prefiltered += other.prefiltered;
    mirrored |= other.mirrored;
    if (other.path != ComputePath::as_requested) path = other.path;
  }
};

// The caller's window on a long call. Used from the calling thread only; throwing ends the call.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  virtual ~Progress() = default;

  virtual void poll(double fraction_done) = 0;
};

struct CallContext {
  Resources resources;
  Progress& progress;
};

// One part of a call, which takes it from one fraction done to another.
class SubProgress final : public Progress {
 public:
  SubProgress(const CallContext& whole, double from, double to)
      : whole_(whole), from_(from), to_(to) {}
  SubProgress(const CallContext& whole, Range part, std::int64_t total)
      : SubProgress(whole, static_cast<double>(part.first) / static_cast<double>(total),
                    static_cast<double>(part.end()) / static_cast<double>(total)) {}

  [[nodiscard]] CallContext call() { return {whole_.resources, *this}; }
  void poll(double fraction_done) override {
    whole_.progress.poll(from_ + fraction_done * (to_ - from_));
  }

 private:
  CallContext whole_;
  double from_;
  double to_;
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual RunStats distances(const DistanceJob& job, Sink& sink, const CallContext& call) = 0;
  // left %*% t(right), in IEEE arithmetic: NA may come back as NaN.
  virtual RunStats product(const PairwiseProblem& job, Sink& sink, const CallContext& call) = 0;
  // Each query's list of Neighbours, the nearest first.
  virtual RunStats neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) = 0;
  // Every Merge, in order, up to the first whose height is not finite.
  virtual RunStats linkage(const HclustJob& job, Sink& sink, const CallContext& call) = 0;
  // A measure's value in each cell. Inner products go through clamp_correlation().
  virtual RunStats associations(const AssociationJob& job, Sink& sink, const CallContext& call) = 0;
  // With `top`, each column's list of Neighbours, at 1 - |r|. Otherwise the cells' offsets in any
  // order, stored one run after another. A symmetric job gives only those below the diagonal.
  virtual RunStats cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) = 0;

  // A stand-in for a finite host operand that many jobs of distances will read, good until
  // let_go(). It is on the device if the backend has one with room for it.
  virtual MatrixView hold(const MatrixView& operand, DType arithmetic, const CallContext& call) = 0;
  virtual void let_go() noexcept = 0;
};

}  // namespace gpustats
