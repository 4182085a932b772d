#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "base/numeric.h"
#include "runtime/call.h"
#include "runtime/cuda/handles.h"
#include "runtime/cuda/workspace.h"
#include "runtime/cuda_abi.h"
#include "runtime/sink.h"
#include "runtime/tile_plan.h"

// DeviceContext, the streams, buffers and memory budget that every GPU job runs with.
namespace gpustats::cuda {

// A staging buffer holds one huge page of the result, 2 MiB.
constexpr std::int64_t kStagingBytes = kPageValues * kBytes<double>;
// More threads than this would only queue for the PCIe link, and each would pin a buffer.
constexpr int kMaxStagingBuffers = 32;
// A small transfer spans at most this many staging buffers, 16 MiB. See is_small_transfer().
constexpr int kMaxSmallTransferBuffers = 8;

// One host thread's pinned buffer and stream, for its transfers to and from the device.
struct StagingBuffer {
  void* buffer;
  cudaStream_t stream;
};

// The resources that are kept for one device between calls, and the accounting of its memory.
class DeviceContext {
 public:
  explicit DeviceContext(int device);
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  ~DeviceContext() { cudaStreamSynchronize(compute_stream()); }

  [[nodiscard]] int device() const { return device_; }
  // Every thread must call this before it calls CUDA.
  void make_current() const;
  // Throws if an earlier error, such as a launch timeout, makes every CUDA call of the process
  // fail.
  void require_alive() const;

  [[nodiscard]] cudaStream_t compute_stream() const { return compute_stream_.get(); }
  [[nodiscard]] StagingBuffer staging_buffer(int thread) const {
    return {static_cast<char*>(staging_.get()) + thread * kStagingBytes, streams_[thread].get()};
  }
  // Threads that call CUDA together wait for each other's locks, which for a small transfer takes
  // longer than the copy itself. So such a transfer is not split among the threads' streams: all
  // threads fill or empty staging buffer 0, which extends through the others' memory, and only the
  // calling thread calls CUDA.
  [[nodiscard]] bool is_small_transfer(std::int64_t bytes) const {
    return bytes <= std::min(kMaxSmallTransferBuffers, staging_buffers()) * kStagingBytes;
  }
  [[nodiscard]] const Workspace& workspace() const { return workspace_; }
  // The handle of an NVIDIA library, such as Blas, which starts at its first use. The class gives
  // the library's kName, and a static start(stream) that returns a unique_ptr to a new handle.
  template <class Library>
  const Library& library() {
    std::shared_ptr<void>& handle = libraries_[Library::kName];
    if (!handle) start_library(Library::kName, [&] { handle = Library::start(compute_stream()); });
    return *static_cast<const Library*>(handle.get());
  }
  // One integer in device memory, for a kernel to report a status. It is kept because allocating it
  // would take longer than a short array operation.
  std::int32_t* status_flag();

  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  // The number of thread blocks that can synchronise with each other in a cooperative launch.
  [[nodiscard]] int cooperating_blocks() const { return cooperates_ ? multiprocessors_ : 1; }
  [[nodiscard]] double clock_hertz() const { return clock_hertz_; }
  // A low estimate of the arithmetic instructions that the device does in a second.
  [[nodiscard]] double instruction_rate(DType arithmetic) const;

  // Makes the device current, and provides a staging buffer for each thread.
  void begin_job(int threads);
  // Plans a problem within the memory that is allowed and free, and grows the workspace to fit.
  TilePlan plan_and_reserve(const PairwiseProblem& problem, const KernelTraits& traits,
                            const Resources& resources);
  // The part of the budget that no DeviceArena has reserved.
  [[nodiscard]] std::int64_t budget_left(const Resources& resources) const {
    return resources.device_bytes - reserved_bytes_;
  }
  // The part of budget_left() that is free on the device, with the workspace counted as free.
  [[nodiscard]] std::int64_t available_bytes(const Resources& resources) const;
  // Throws Failure::memory if `bytes` exceeds available_bytes().
  void require_memory(std::int64_t bytes, const Resources& resources) const;
  // Takes a block from the workspace's pool, or else from CUDA. It frees the workspace if both
  // would not fit.
  WorkspaceBuffer allocate(std::int64_t bytes, const Resources& resources);
  // Gives a block to the pool. Work on it may still be queued on the compute stream only if that
  // work was deferred.
  void recycle(WorkspaceBuffer block) noexcept;
  // Counts allocated bytes against the budget.
  void reserve(std::int64_t bytes);
  void unreserve(std::int64_t bytes) noexcept { reserved_bytes_ -= bytes; }

  // Lets the running job end with its short kernels still queued on the compute stream, unless many
  // jobs in a row have. Returns whether it may. A later job that uses another stream must first
  // call wait_for_compute().
  bool defer();
  void wait_for_compute();
  [[nodiscard]] bool has_deferred_work() const { return deferred_jobs_ > 0; }
  // Waits for the device, however the job ended, unless it was deferred. Frees the workspace if it
  // is large.
  void end_job() noexcept;
  [[nodiscard]] DeviceUsage usage() const {
    return {held_bytes(), last_call_bytes_, 0, total_bytes_};
  }

 private:
  static void start_library(const char* name, const std::function<void()>& start);
  [[nodiscard]] int staging_buffers() const { return static_cast<int>(streams_.size()); }
  [[nodiscard]] std::int64_t held_bytes() const { return workspace_.bytes() + reserved_bytes_; }
  // The device's free memory, less a headroom for CUDA, with the workspace counted as free.
  [[nodiscard]] std::int64_t unused_bytes() const;

  int device_;
  int multiprocessors_;
  bool cooperates_;
  bool integrated_;  // its memory is the host's
  double clock_hertz_;
  int single_to_double_ratio_;
  std::int64_t total_bytes_ = 0;
  std::int64_t reserved_bytes_ = 0;
  std::int64_t last_call_bytes_ = 0;
  int deferred_jobs_ = 0;
  bool job_is_deferred_ = false;
  Stream compute_stream_;
  PinnedMemory staging_;
  std::vector<Stream> streams_;  // one for each staging buffer
  Workspace workspace_;
  std::map<std::string_view, std::shared_ptr<void>> libraries_;
  DeviceMemory status_flag_;
};

// Queues the zeroing of a counter in device memory.
inline void clear_counter(const DeviceContext& context, std::uint32_t* counter) {
  check(cudaMemsetAsync(counter, 0, sizeof(*counter), context.compute_stream()),
        "compute on the GPU");
}

}  // namespace gpustats::cuda
