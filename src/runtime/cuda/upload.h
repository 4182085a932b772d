#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <utility>

#include "base/chunks.h"
#include "base/matrix_view.h"
#include "runtime/cuda/device_context.h"
#include "runtime/task_group.h"
#include "runtime/transfer_jobs.h"

namespace gpustats::cuda {

// A smaller block of an upload costs more in CUDA calls than in copying.
constexpr std::int64_t kMinChunkValues = 32 * kKiB;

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

  // Writes a block of values into a staging buffer, with its columns `stride` apart. Returns the
  // type that it has written, or nothing to abandon the transfer.
  using Stage = std::function<std::optional<DType>(Range rows, Range columns, void* buffer,
                                                   std::int64_t stride, int thread)>;
  // Fills `to` with whatever `stage` writes for each block. Each column of `blocks` is `planes`
  // columns of `to`. With `at_once`, all blocks go in one copy, and must have the type of `to`.
  void transfer(const MatrixView& to, const Chunks2d& blocks, std::int64_t planes, bool at_once,
                const Stage& stage);

  // What a thread does while its block crosses the link. It may be empty.
  void set_on_idle(std::function<void()> on_idle) { on_idle_ = std::move(on_idle); }

  [[nodiscard]] bool saw_non_finite() const { return saw_non_finite_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  const DeviceContext& context_;
  TaskGroup& tasks_;
  std::atomic<bool> saw_non_finite_{false};
  double seconds_ = 0;
  std::function<void()> on_idle_;
};

RunStats run(const UploadJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
