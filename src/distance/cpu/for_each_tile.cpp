#include "distance/cpu/for_each_tile.h"

#include <vector>

#include "base/stopwatch.h"
#include "distance/cpu/distances.h"
#include "runtime/tile_plan.h"

namespace gpustats::cpu {
namespace {

// Gathers one tile into a contiguous buffer. It relies on the kernel storing the columns in order.
class TileCollector final : public UnpagedSink {
 public:
  explicit TileCollector(std::vector<double>& values) : values_(values) { values.clear(); }

  void store(Range run, const double* values) override {
    values_.insert(values_.end(), values, values + run.count);
  }

 private:
  std::vector<double>& values_;
};

RunStats for_each_computed_tile(const DistanceJob& job, const TileConsumer& consumer,
                                const CallContext& call) {
  const DistanceKernel kernel(job, call);
  std::vector<std::vector<double>> buffers(call.resources.threads);
  NoSink none;
  return kernel.with_path(
      run_tiles(job.problem, kTileLoopEdges, none, call, [&](const TileWork& work) {
        TileCollector collector(buffers[work.thread]);
        const bool finite = kernel(work.with_sink(collector));
        consumer(work.tile, buffers[work.thread].data(), work.thread);
        return finite;
      }));
}

const double* as_doubles(const MatrixView& column, std::vector<double>& buffer) {
  if (column.dtype == DType::float64) return static_cast<const double*>(column.data);
  buffer.resize(column.rows);
  with_values(column, [&](const auto* values) {
    for (std::int64_t i = 0; i < column.rows; ++i) buffer[i] = to_real<double>(values[i]);
  });
  return buffer.data();
}

// The calling thread reads a wide strip, and then all threads share narrow strips of it.
RunStats for_each_stored_tile(const DistanceSource& source, const TileConsumer& consumer,
                              const CallContext& call) {
  const Stopwatch stopwatch;
  TaskGroup tasks(call, static_cast<double>(source.shape().size()));
  std::vector<double> wide_buffer;
  std::vector<std::vector<double>> buffers(tasks.size());
  for (const Tile& wide : source.strips({0, source.points - 1}, kMaxTileElements)) {
    const MatrixView values = source.read(wide, wide_buffer);
    const std::vector<Tile> tiles = source.strips(wide.columns(), kPageValues);
    tasks.run(static_cast<std::int64_t>(tiles.size()), [&](std::int64_t index, int thread) {
      const Tile& tile = tiles[index];
      const Range own{tile.destination(0) - wide.destination(0), tile.shape.size()};
      consumer(tile, as_doubles(values.block(own, {0, 1}), buffers[thread]), thread);
      tasks.checkpoint(static_cast<double>(own.count));
    });
  }
  return {0, 0, stopwatch.seconds()};
}

}  // namespace

RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       const CallContext& call) {
  return source.kind == DistanceSource::Kind::points
             ? for_each_computed_tile(source.job, consumer, call)
             : for_each_stored_tile(source, consumer, call);
}

}  // namespace gpustats::cpu
