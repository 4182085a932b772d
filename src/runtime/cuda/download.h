#pragma once

#include <atomic>
#include <cstdint>

#include "base/tile.h"
#include "runtime/cuda/device_context.h"
#include "runtime/sink.h"
#include "runtime/task_group.h"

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
  Downloader(const Session& session, Team& team, Sink& sink)
      : session_(session), team_(team), sink_(sink) {}

  // Prepares one more page of a result of that size, on any thread, before the first download.
  void prepare_a_page(std::int64_t size);
  void start(Team::Pending& pending, const DeviceTile& from);
  // For a small transfer, of what the compute stream has queued. It returns when that is stored.
  void copy_at_once(const Tile& tile, const double* values);
  // Copies these records of the result, which the device has finished, and waits for that.
  template <class Record>
  void copy_records(const Record* first, Range records) {
    copy(reinterpret_cast<const double*>(first),
         {records.first * kValuesIn<Record>, records.count * kValuesIn<Record>});
  }

  // The mean time that a thread has spent on it.
  [[nodiscard]] double seconds() const {
    return 1e-9 * static_cast<double>(nanoseconds_) / team_.size();
  }

 private:
  void copy(const double* values, Range range);
  [[nodiscard]] Pieces pieces_of(const Tile& tile) const;
  void prepare(const Tile& tile, Range piece);
  void store(const Tile& tile, Range piece, const double* values);
  void copy_piece(const DeviceTile& from, Range piece, const Channel& channel);

  const Session& session_;
  Team& team_;
  Sink& sink_;
  std::atomic<std::int64_t> nanoseconds_{0};
  std::atomic<std::int64_t> prepared_pages_{0};
};

// For a few values that the device has finished, and that steer the host.
template <class T>
void read_back(const Session& session, const T* from, std::int64_t count, T* to) {
  cudaStream_t stream = session.compute_stream();
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream),
        "copy from the GPU");
  check(cudaStreamSynchronize(stream), "copy from the GPU");
}

}  // namespace gpustats::cuda
