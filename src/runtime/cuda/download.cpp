#include "runtime/cuda/download.h"

#include <algorithm>
#include <vector>

#include "base/stopwatch.h"

namespace gpustats::cuda {
namespace {

// A small transfer is copied in a few parts, so that one is stored while the next crosses the bus.
constexpr std::int64_t kMaxParts = 4;
constexpr std::int64_t kMinPartValues = 128 * kKiB;
constexpr std::int64_t kMinStoredValues = 8 * kKiB;

}  // namespace

void Downloader::prefault_next_page(std::int64_t size) {
  const Chunks pages(size, kPageValues, sink_.page_phase());
  const std::int64_t page = prefaulted_pages_++;
  if (page < pages.count()) sink_.prefault(pages.at(page));
}

void Downloader::start(TaskGroup::Handle& handle, const DeviceTile& from) {
  const Chunks chunks = chunks_of(from.tile);
  tasks_.start(handle, chunks.count(), [this, from, chunks](std::int64_t chunk, int thread) {
    copy_chunk(from, chunks.at(chunk), context_.staging_buffer(thread));
  });
}

void Downloader::copy_at_once(const Tile& tile, const double* values) {
  auto* buffer = static_cast<double*>(context_.staging_buffer(0).buffer);
  const std::int64_t size = tile.shape.size();
  const Chunks parts(size, std::max(ceil_div(size, kMaxParts), kMinPartValues));
  std::vector<Event> arrivals;
  for (std::int64_t index = 0; index < parts.count(); ++index) {
    const Range part = parts.at(index);
    check(cudaMemcpyAsync(buffer + part.first, values + part.first, part.count * sizeof(double),
                          cudaMemcpyDeviceToHost, context_.compute_stream()),
          "copy from the GPU");
    record_event(arrivals.emplace_back(make_event(cudaEventDisableTiming)).get(),
                 context_.compute_stream());
  }
  const Chunks pages = chunks_of(tile);
  tasks_.run(pages.count(), [&](std::int64_t i, int /*thread*/) { prefault(tile, pages.at(i)); });

  for (std::int64_t index = 0; index < parts.count(); ++index) {
    const Range part = parts.at(index);
    tasks_.wait_until([&] { return is_complete(arrivals[index].get()); });
    const Stopwatch stopwatch;
    const Chunks chunks(part.count,
                        std::max(ceil_div(part.count, tasks_.size()), kMinStoredValues));
    tasks_.run(chunks.count(), [&](std::int64_t i, int /*thread*/) {
      const Range chunk{part.first + chunks.at(i).first, chunks.at(i).count};
      store(tile, chunk, buffer + chunk.first);
    });
    nanoseconds_ += static_cast<std::int64_t>(1e9 * stopwatch.seconds()) * tasks_.size();
  }
}

void Downloader::copy(const double* values, Range range) {
  const TileShape shape{range.count, 1, false};
  const Tile tile{shape, shape, range.first, 0};
  if (context_.is_small_transfer(range.count * kBytes<double>)) return copy_at_once(tile, values);
  TaskGroup::Handle handle;
  start(handle, {tile, values, nullptr});
  tasks_.wait(handle);
}

Chunks Downloader::chunks_of(const Tile& tile) const {
  return {tile.shape.size(), values_per_prefault(tile.whole.size(), tasks_.size()),
          sink_.page_phase() + tile.destination(0)};
}

void Downloader::prefault(const Tile& tile, Range chunk) {
  tile.for_each_run(chunk, [&](std::int64_t offset, Range run) {
    sink_.prefault({offset, run.count});
  });
}

void Downloader::store(const Tile& tile, Range chunk, const double* values) {
  tile.for_each_run(chunk, [&](std::int64_t offset, Range run) {
    sink_.store({offset, run.count}, values + run.first - chunk.first);
  });
}

void Downloader::copy_chunk(const DeviceTile& from, Range chunk,
                            const StagingBuffer& staging_buffer) {
  auto* buffer = static_cast<double*>(staging_buffer.buffer);
  context_.make_current();
  // The pages are pre-faulted while the thread would otherwise wait: for the kernel if that is
  // still running, and otherwise for the copy.
  const bool still_computing = from.ready != nullptr && !is_complete(from.ready);
  if (still_computing) {
    prefault(from.tile, chunk);
    check(cudaEventSynchronize(from.ready), "compute on the GPU");
  }

  const Stopwatch stopwatch;
  check(cudaMemcpyAsync(buffer, from.values + chunk.first, chunk.count * sizeof(double),
                        cudaMemcpyDeviceToHost, staging_buffer.stream),
        "copy from the GPU");
  if (!still_computing) prefault(from.tile, chunk);
  check(cudaStreamSynchronize(staging_buffer.stream), "copy from the GPU");
  store(from.tile, chunk, buffer);
  nanoseconds_ += static_cast<std::int64_t>(1e9 * stopwatch.seconds());
}

RunStats run(const DownloadJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  TaskGroup tasks(call);
  Downloader downloader(context, tasks, sink);
  downloader.copy_structs(job.values, {0, job.size});
  return {0, 0, 0, downloader.seconds()};
}

}  // namespace gpustats::cuda
