#include "cuda/download.h"

#include "core/stopwatch.h"

namespace gpustats::cuda {

void Downloader::start(Team::Pending& pending, const DeviceTile& from) {
  const std::int64_t values = values_per_touch(from.tile.whole.size(), team_.size());
  const Pieces pieces(from.tile.cells.size(), values,
                      sink_.page_phase() + from.tile.destination(0));
  team_.start(pending, pieces.count(), [this, from, pieces](std::int64_t piece, int worker) {
    copy_piece(from, pieces.at(piece), session_.channel(worker));
  });
}

void Downloader::copy(const double* values, Range range) {
  const Cells cells{range.count, 1, false};
  Team::Pending pending;
  start(pending, {{cells, cells, range.first, 0}, values, nullptr});
  team_.wait(pending);
}

void Downloader::copy_piece(const DeviceTile& from, Range piece, const Channel& channel) {
  auto* buffer = static_cast<double*>(channel.buffer.get());
  const auto prepare = [&] {
    from.tile.for_each_run(piece, [&](std::int64_t offset, Range run) {
      sink_.prepare({offset, run.count});
    });
  };
  session_.make_current();
  const bool early = from.ready != nullptr && !has_happened(from.ready);
  if (early) {
    prepare();
    check(cudaEventSynchronize(from.ready), "compute on the GPU");
  }

  const Stopwatch stopwatch;
  check(cudaMemcpyAsync(buffer, from.values + piece.first, piece.count * sizeof(double),
                        cudaMemcpyDeviceToHost, channel.stream.get()),
        "copy from the GPU");
  if (!early) prepare();
  check(cudaStreamSynchronize(channel.stream.get()), "copy from the GPU");
  from.tile.for_each_run(piece, [&](std::int64_t offset, Range run) {
    sink_.store({offset, run.count}, buffer + run.first - piece.first);
  });
  nanoseconds_ += static_cast<std::int64_t>(1e9 * stopwatch.seconds());
}

}  // namespace gpustats::cuda
