#pragma once

#include <atomic>
#include <cstdint>

#include "core/sink.h"
#include "core/team.h"
#include "core/tile.h"
#include "cuda/session.h"

namespace gpustats::cuda {

// A tile in device memory, whose values are final once `ready` has happened.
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

  void start(Team::Pending& pending, const DeviceTile& from);

  // The mean time that a thread has spent on it.
  [[nodiscard]] double seconds() const {
    return 1e-9 * static_cast<double>(nanoseconds_) / team_.size();
  }

 private:
  void copy_piece(const DeviceTile& from, Range piece, const Channel& channel);

  const Session& session_;
  Team& team_;
  Sink& sink_;
  std::atomic<std::int64_t> nanoseconds_{0};
};

}  // namespace gpustats::cuda
