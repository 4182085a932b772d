#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/chunks.h"
#include "base/matrix_view.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_context.h"
#include "runtime/task_group.h"
#include "runtime/transfer_jobs.h"

// Transfers from the host to the device.
namespace gpustats::cuda {

// A smaller chunk of an upload costs more in CUDA calls than in copying.
constexpr std::int64_t kMinChunkValues = 32 * kKiB;

// Moves host matrices to the device. Each thread takes a chunk at a time, through its own staging
// buffer and stream.
class Uploader {
 public:
  Uploader(const DeviceContext& context, TaskGroup& tasks) : context_(context), tasks_(tasks) {}

  // Copies `from` to a device matrix of the same shape and order, converting as needed. A sparse
  // matrix is expanded a chunk at a time. Returns when the copy is complete.
  void copy(const MatrixView& from, const MatrixView& to);
  // Copies `from` to contiguous device memory, and returns a view of that.
  MatrixView copy(const MatrixView& from, void* to, DType dtype = DType::float64) {
    const MatrixView view = on_device(from, to, dtype);
    copy(from, view);
    return view;
  }
  // Copies integers as they are, such as the indices of a sparse matrix.
  void copy_integers(const std::int32_t* from, std::int64_t count, std::int32_t* to);
  // Copies an array to new memory of `arena`, or throws Failure::memory.
  const double* copy_array(const double* from, std::int64_t count, DeviceArena& arena) {
    return static_cast<const double*>(
        copy(host_matrix(from, count, 1), arena.allocate_or_throw<double>(count)).data);
  }
  const std::int32_t* copy_array(const std::int32_t* from, std::int64_t count, DeviceArena& arena) {
    auto* to = arena.allocate_or_throw<std::int32_t>(count);
    copy_integers(from, count, to);
    return to;
  }

  // Writes one chunk of values into a staging buffer, with its columns `stride` apart. Returns the
  // type that it has written, or nothing to abandon the transfer.
  using FillStaging = std::function<std::optional<DType>(Range rows, Range columns, void* buffer,
                                                         std::int64_t stride, int thread)>;
  // Uploads to `to` whatever `fill` writes for each chunk. Each column of `chunks` is `planes`
  // columns of `to`. With `at_once`, for a small transfer, all chunks go in one copy, and must have
  // the type of `to`.
  void transfer(const MatrixView& to, const Chunks2d& chunks, std::int64_t planes, bool at_once,
                const FillStaging& fill);

  // Sets what a thread does while its chunk crosses the bus. The function may be empty.
  void set_on_idle(std::function<void()> on_idle) { on_idle_ = std::move(on_idle); }

  [[nodiscard]] bool saw_non_finite() const { return saw_non_finite_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  const DeviceContext& context_;
  TaskGroup& tasks_;
  std::atomic<bool> saw_non_finite_{false};
  double seconds_ = 0;
  std::function<void()> on_idle_;
  std::vector<std::vector<double>> expanded_;  // each thread's chunk of a sparse matrix
};

RunStats run(const UploadJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
