#pragma once

#include <atomic>
#include <cstdint>

#include "base/tile.h"
#include "runtime/cuda/device_context.h"
#include "runtime/sink.h"
#include "runtime/task_group.h"
#include "runtime/transfer_jobs.h"

namespace gpustats::cuda {

// A tile in device memory, whose values are final once `ready` has happened, if it is not null.
struct DeviceTile {
  Tile tile;
  const double* values;
  cudaEvent_t ready;
};

// Moves tiles to a sink. Each thread takes a page of the result at a time: it touches the page
// while the values cross into its own channel, then copies them in while the page is in cache.
class Downloader {
 public:
  Downloader(const DeviceContext& context, TaskGroup& tasks, Sink& sink)
      : context_(context), tasks_(tasks), sink_(sink) {}

  // Prepares one more page of a result of that size, on any thread, before the first download.
  void prepare_a_page(std::int64_t size);
  void start(TaskGroup::Handle& handle, const DeviceTile& from);
  // For a small transfer, of what the compute stream has queued. It returns when that is stored.
  void copy_at_once(const Tile& tile, const double* values);
  // Copies these records of the result, which the device has finished, and waits for that.
  template <class Struct>
  void copy_structs(const Struct* first, Range range) {
    copy(reinterpret_cast<const double*>(first),
         {range.first * kValuesIn<Struct>, range.count * kValuesIn<Struct>});
  }

  // The mean time that a thread has spent on it.
  [[nodiscard]] double seconds() const {
    return 1e-9 * static_cast<double>(nanoseconds_) / tasks_.size();
  }

 private:
  void copy(const double* values, Range range);
  [[nodiscard]] Chunks chunks_of(const Tile& tile) const;
  void prepare(const Tile& tile, Range chunk);
  void store(const Tile& tile, Range chunk, const double* values);
  void copy_chunk(const DeviceTile& from, Range chunk, const StagingBuffer& staging_buffer);

  const DeviceContext& context_;
  TaskGroup& tasks_;
  Sink& sink_;
  std::atomic<std::int64_t> nanoseconds_{0};
  std::atomic<std::int64_t> prepared_pages_{0};
};

RunStats run(const DownloadJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

// For a few values that the device has finished, and that steer the host.
template <class T>
void read_back(const DeviceContext& context, const T* from, std::int64_t count, T* to) {
  cudaStream_t stream = context.compute_stream();
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream),
        "copy from the GPU");
  check(cudaStreamSynchronize(stream), "copy from the GPU");
}

}  // namespace gpustats::cuda
