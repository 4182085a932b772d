#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "base/chunks.h"
#include "base/matrix_view.h"
#include "distance/cuda/integer_packing.h"
#include "runtime/cuda/device_context.h"
#include "runtime/task_group.h"

namespace gpustats::cuda {

// Moves host operands to the device, each thread a block at a time through its own channel.
class Uploader {
 public:
  Uploader(const DeviceContext& context, TaskGroup& tasks) : context_(context), tasks_(tasks) {}

  // Fills `to`, of the same shape and order, converting as needed. Returns when it is there.
  void copy(const MatrixView& from, const MatrixView& to);
  // The same into memory with no gaps, of which it returns a view.
  MatrixView copy(const MatrixView& from, void* to, DType dtype = DType::float64) {
    const MatrixView view = on_device(from, to, dtype);
    copy(from, view);
    return view;
  }

  // Fills `to` with the words of `from`, which is stored by column, unless some value does not fit.
  PackStats upload_packed(const MatrixView& from, const IntegerPacking& packing,
                          const MatrixView& to);

  // What a thread does while its block crosses the link. It may be empty.
  void set_on_idle(std::function<void()> on_idle) { on_idle_ = std::move(on_idle); }

  [[nodiscard]] bool saw_non_finite() const { return saw_non_finite_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  template <class Fill>
  void transfer(const MatrixView& to, const Chunks2d& blocks, std::int64_t planes, bool at_once,
                Fill fill);

  const DeviceContext& context_;
  TaskGroup& tasks_;
  std::atomic<bool> saw_non_finite_{false};
  double seconds_ = 0;
  std::function<void()> on_idle_;
};

}  // namespace gpustats::cuda
