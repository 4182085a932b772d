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
struct Pairing {
  Operand left;
  Operand right;
  Layout layout;
  Element arithmetic;  // float32 or float64

  [[nodiscard]] std::int64_t depth() const { return left.columns; }
  [[nodiscard]] Cells cells() const { return {left.rows, right.rows, layout == Layout::packed}; }
  // The rows that some columns of the result have. Unless it is dense, they start on the diagonal.
  [[nodiscard]] Range rows_of(Range columns) const {
    const std::int64_t first = layout == Layout::dense ? 0 : columns.first;
    return {first, left.rows - first};
  }
  // Those columns, as a result of their own.
  [[nodiscard]] Pairing for_columns(Range columns) const {
    const Range all{0, depth()};
    return {left.block(rows_of(columns), all), right.block(columns, all), layout, arithmetic};
  }
};

struct DistanceJob {
  Pairing pairing;
  const char* metric;  // a kName from distance/metrics.h
  double p;
  double missing;      // R's NA, for pairs with no usable column
  double largest = 0;  // for float32: no finite value of the operands is larger in size

  [[nodiscard]] DistanceJob for_columns(Range columns) const {
    return {pairing.for_columns(columns), metric, p, missing, largest};
  }
};

// For each row of `right`, its `count` nearest rows of `left`, which has at least as many.
struct NeighbourJob {
  DistanceJob distances;  // dense
  std::int64_t count;
};

// Clusters at least two points.
struct LinkageJob {
  DistanceJob distances;  // packed; unused if `given` has data
  Operand given;          // R's packed triangle, as one column
  std::int64_t points;
  const double* sizes;  // of the cluster that each point stands for
  Linkage linkage;

  [[nodiscard]] Cells cells() const { return {points, points, true}; }
};

// Each row of the pairing's operands is a variable's record, and they are stored by row.
struct AssociationJob {
  Pairing pairing;  // dense or symmetric
  Design design;
  Measure measure;
  std::int32_t unused;

  [[nodiscard]] AssociationJob for_columns(Range columns) const {
    return {pairing.for_columns(columns), design, measure, 0};
  }
  // The product that a measure may start from.
  [[nodiscard]] Pairing observations() const {
    const Range columns{0, design.observations};
    return {pairing.left.block({0, pairing.left.rows}, columns),
            pairing.right.block({0, pairing.right.rows}, columns), pairing.layout,
            pairing.arithmetic};
  }
};

// The strong cells of a job of correlations: each column's `top` strongest, which needs a dense
// layout, or if that is 0 all that reach the threshold.
struct StrongJob {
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
enum class Detour : std::int32_t { none, doubles, integers };

// Seconds in each stage. On a GPU the stages overlap.
struct Report {
  double setup;
  double upload;
  double compute;
  double download;
  std::int32_t saw_non_finite;  // whether an operand holds NA, NaN or an infinity
  std::int32_t filtered;        // the queries whose neighbours a filter has settled
  std::int32_t mirrored = 0;    // whether the upper half of a symmetric result was written too
  Detour detour = Detour::none;

  void add(const Report& other) {
    setup += other.setup;
    upload += other.upload;
    compute += other.compute;
    download += other.download;
    saw_non_finite |= other.saw_non_finite;
    filtered += other.filtered;
    mirrored |= other.mirrored;
    if (other.detour != Detour::none) detour = other.detour;
  }
};

// The caller's window on a long call. Used from the calling thread only; throwing ends the call.
class Monitor {
 public:
  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  virtual ~Monitor() = default;

  virtual void poll(double fraction_done) = 0;
};

struct Call {
  Resources resources;
  Monitor& monitor;
};

// One part of a call, which takes it from one fraction done to another.
class Stage final : public Monitor {
 public:
  Stage(const Call& whole, double from, double to) : whole_(whole), from_(from), to_(to) {}
  Stage(const Call& whole, Range part, std::int64_t total)
      : Stage(whole, static_cast<double>(part.first) / static_cast<double>(total),
              static_cast<double>(part.end()) / static_cast<double>(total)) {}

  [[nodiscard]] Call call() { return {whole_.resources, *this}; }
  void poll(double fraction_done) override {
    whole_.monitor.poll(from_ + fraction_done * (to_ - from_));
  }

 private:
  Call whole_;
  double from_;
  double to_;
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Report distances(const DistanceJob& job, Sink& sink, const Call& call) = 0;
  // left %*% t(right), in IEEE arithmetic: NA may come back as NaN.
  virtual Report product(const Pairing& job, Sink& sink, const Call& call) = 0;
  // Each query's list of Neighbours, the nearest first.
  virtual Report neighbours(const NeighbourJob& job, Sink& sink, const Call& call) = 0;
  // Every Merge, in order, up to the first whose height is not finite.
  virtual Report linkage(const LinkageJob& job, Sink& sink, const Call& call) = 0;
  // A measure's value in each cell. Inner products go through within_one().
  virtual Report associations(const AssociationJob& job, Sink& sink, const Call& call) = 0;
  // With `top`, each column's list of Neighbours, at 1 - |r|. Otherwise the cells' offsets in any
  // order, stored one run after another. A symmetric job gives only those below the diagonal.
  virtual Report strong_cells(const StrongJob& job, Sink& sink, const Call& call) = 0;

  // A stand-in for a finite host operand that many jobs of distances will read, good until
  // let_go(). It is on the device if the backend has one with room for it.
  virtual Operand hold(const Operand& operand, Element arithmetic, const Call& call) = 0;
  virtual void let_go() noexcept = 0;
};

}  // namespace gpustats
