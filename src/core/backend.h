#pragma once

#include <cstdint>

#include "core/operand.h"
#include "core/sink.h"
#include "core/tile.h"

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
};

struct DistanceJob {
  Pairing pairing;
  const char* metric;  // a kName from core/metrics.h
  double p;
  double missing;  // R's NA, for pairs with no usable column
};

struct Resources {
  std::int64_t device_bytes;
  std::int32_t device;
  std::int32_t threads;
};

// Seconds in each stage. On a GPU the stages overlap.
struct Report {
  double setup;
  double upload;
  double compute;
  double download;
  std::int32_t saw_non_finite;  // whether an operand holds NA, NaN or an infinity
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

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Report distances(const DistanceJob& job, Sink& sink, const Call& call) = 0;
  // left %*% t(right), in IEEE arithmetic: NA may come back as NaN.
  virtual Report product(const Pairing& job, Sink& sink, const Call& call) = 0;
};

}  // namespace gpustats
