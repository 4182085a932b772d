#pragma once

#include <atomic>
#include <cstdint>

#include "base/tile.h"
#include "runtime/cuda/device_context.h"
#include "runtime/output.h"
#include "runtime/sink.h"
#include "runtime/task_group.h"
#include "runtime/transfer_jobs.h"

// Transfers from the device to the host.
namespace gpustats::cuda {

// A tile in device memory. Its values are final once the event `ready` is complete, or already if
// that is null.
struct DeviceTile {
  Tile tile;
  const double* values;
  cudaEvent_t ready;
};

// Moves tiles from the device to a sink. Faulting in the result's pages is the main cost of most
// calls, so a download is cut into chunks at the result's huge pages. A thread pre-faults its chunk
// while the values cross the bus into its staging buffer, then stores them while the page is in
// cache.
class Downloader {
 public:
  Downloader(const DeviceContext& context, TaskGroup& tasks, Sink& sink)
      : context_(context), tasks_(tasks), sink_(sink) {}

  // Pre-faults the next page of a result of `size` values. Any thread may call it, but only before
  // the first download, since it may overwrite the page.
  void prefault_next_page(std::int64_t size);
  // Starts a tile's download as one task for each chunk, and returns. No thread waits for another
  // at the end of a tile.
  void start(TaskGroup::Handle& handle, const DeviceTile& from);
  // Downloads a tile that is_small_transfer(), after the work queued on the compute stream. Returns
  // when it is stored.
  void copy_at_once(const Tile& tile, const double* values);
  // Downloads the structs at `first`, which must be final, to that range of the result's structs.
  // Returns when they are stored.
  template <class Struct>
  void copy_structs(const Struct* first, Range range) {
    copy(reinterpret_cast<const double*>(first),
         {range.first * kValuesIn<Struct>, range.count * kValuesIn<Struct>});
  }

  // The mean time that a thread has spent on downloads.
  [[nodiscard]] double seconds() const {
    return 1e-9 * static_cast<double>(nanoseconds_) / tasks_.size();
  }

 private:
  void copy(const double* values, Range range);
  [[nodiscard]] Chunks chunks_of(const Tile& tile) const;
  void prefault(const Tile& tile, Range chunk);
  void store(const Tile& tile, Range chunk, const double* values);
  void copy_chunk(const DeviceTile& from, Range chunk, const StagingBuffer& staging_buffer);

  const DeviceContext& context_;
  TaskGroup& tasks_;
  Sink& sink_;
  std::atomic<std::int64_t> nanoseconds_{0};
  std::atomic<std::int64_t> prefaulted_pages_{0};
};

RunStats run(const DownloadJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

// Copies a few values to the host, such as a count that decides the next launch. It waits for the
// compute stream.
template <class T>
void read_back(const DeviceContext& context, const T* from, std::int64_t count, T* to) {
  cudaStream_t stream = context.compute_stream();
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream),
        "copy from the GPU");
  check(cudaStreamSynchronize(stream), "copy from the GPU");
}

// read_back() for any number of values, with a checkpoint between its copies.
template <class T>
void read_back(const DeviceContext& context, TaskGroup& tasks, const T* from, OutputView<T> to) {
  const Chunks chunks(to.size, 16 * kMiB / kBytes<T>);
  for (std::int64_t i = 0; i < chunks.count(); ++i) {
    const Range chunk = chunks.at(i);
    read_back(context, from + chunk.first, chunk.count, to.data + chunk.first);
    tasks.checkpoint();
  }
}

}  // namespace gpustats::cuda
