#include "runtime/cuda/download.h"

#include <algorithm>
#include <vector>

#include "base/stopwatch.h"

namespace gpustats::cuda {
namespace {

// A small transfer comes in parts, so that one is stored while the next crosses the link.
constexpr std::int64_t kMostParts = 4;
constexpr std::int64_t kLeastPartValues = 128 * kKiB;
constexpr std::int64_t kLeastStoredValues = 8 * kKiB;

}  // namespace

void Downloader::prepare_a_page(std::int64_t size) {
  const Pieces pages(size, kPageValues, sink_.page_phase());
  const std::int64_t page = prepared_pages_++;
  if (page < pages.count()) sink_.prepare(pages.at(page));
}

void Downloader::start(Team::Pending& pending, const DeviceTile& from) {
  const Pieces pieces = pieces_of(from.tile);
  team_.start(pending, pieces.count(), [this, from, pieces](std::int64_t piece, int worker) {
    copy_piece(from, pieces.at(piece), session_.channel(worker));
  });
}

void Downloader::copy_at_once(const Tile& tile, const double* values) {
  auto* buffer = static_cast<double*>(session_.channel(0).buffer);
  const std::int64_t size = tile.cells.size();
  const Pieces parts(size, std::max(ceil_div(size, kMostParts), kLeastPartValues));
  std::vector<Event> arrivals;
  for (std::int64_t index = 0; index < parts.count(); ++index) {
    const Range part = parts.at(index);
    check(cudaMemcpyAsync(buffer + part.first, values + part.first, part.count * sizeof(double),
                          cudaMemcpyDeviceToHost, session_.compute_stream()),
          "copy from the GPU");
    record(arrivals.emplace_back(make_event(cudaEventDisableTiming)).get(),
           session_.compute_stream());
  }
  const Pieces pages = pieces_of(tile);
  team_.run(pages.count(), [&](std::int64_t i, int /*worker*/) { prepare(tile, pages.at(i)); });

  for (std::int64_t index = 0; index < parts.count(); ++index) {
    const Range part = parts.at(index);
    team_.wait_until([&] { return has_happened(arrivals[index].get()); });
    const Stopwatch stopwatch;
    const Pieces pieces(part.count,
                        std::max(ceil_div(part.count, team_.size()), kLeastStoredValues));
    team_.run(pieces.count(), [&](std::int64_t i, int /*worker*/) {
      const Range piece{part.first + pieces.at(i).first, pieces.at(i).count};
      store(tile, piece, buffer + piece.first);
    });
    nanoseconds_ += static_cast<std::int64_t>(1e9 * stopwatch.seconds()) * team_.size();
  }
}

void Downloader::copy(const double* values, Range range) {
  const Cells cells{range.count, 1, false};
  const Tile tile{cells, cells, range.first, 0};
  if (session_.is_small_transfer(range.count * kBytes<double>)) return copy_at_once(tile, values);
  Team::Pending pending;
  start(pending, {tile, values, nullptr});
  team_.wait(pending);
}

Pieces Downloader::pieces_of(const Tile& tile) const {
  return {tile.cells.size(), values_per_touch(tile.whole.size(), team_.size()),
          sink_.page_phase() + tile.destination(0)};
}

void Downloader::prepare(const Tile& tile, Range piece) {
  tile.for_each_run(piece, [&](std::int64_t offset, Range run) {
    sink_.prepare({offset, run.count});
  });
}

void Downloader::store(const Tile& tile, Range piece, const double* values) {
  tile.for_each_run(piece, [&](std::int64_t offset, Range run) {
    sink_.store({offset, run.count}, values + run.first - piece.first);
  });
}

void Downloader::copy_piece(const DeviceTile& from, Range piece, const Channel& channel) {
  auto* buffer = static_cast<double*>(channel.buffer);
  session_.make_current();
  const bool early = from.ready != nullptr && !has_happened(from.ready);
  if (early) {
    prepare(from.tile, piece);
    check(cudaEventSynchronize(from.ready), "compute on the GPU");
  }

  const Stopwatch stopwatch;
  check(cudaMemcpyAsync(buffer, from.values + piece.first, piece.count * sizeof(double),
                        cudaMemcpyDeviceToHost, channel.stream),
        "copy from the GPU");
  if (!early) prepare(from.tile, piece);
  check(cudaStreamSynchronize(channel.stream), "copy from the GPU");
  store(from.tile, piece, buffer);
  nanoseconds_ += static_cast<std::int64_t>(1e9 * stopwatch.seconds());
}

}  // namespace gpustats::cuda
