#include "distance/cpu/for_each_tile.h"

#include <atomic>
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

RunStats for_each_computed_block(const DistanceJob& job, const BlockConsumer& consumer,
                                 const CallContext& call, TileOrder order) {
  const DistanceKernel kernel(job, call);
  std::vector<std::vector<double>> buffers(call.resources.threads);
  const auto compute = [&](const TileWork& work) {
    TileCollector collector(buffers[work.thread]);
    const bool finite = kernel(work.with_sink(collector));
    consumer(work, buffers[work.thread].data());
    return finite;
  };
  NoSink none;
  return kernel.with_path(run_tiles(job.problem, kTileLoopEdges, none, call, compute, order));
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

// Cuts a strip of stored distances into blocks.
RunStats for_each_block_of_strip(const Tile& strip, const MatrixView& stored,
                                 const BlockConsumer& consumer, const CallContext& call,
                                 TileOrder order) {
  const PairwiseProblem shape_only{host_matrix(nullptr, strip.shape.rows, 1),
                                   host_matrix(nullptr, strip.shape.columns, 1), Layout::packed,
                                   DType::float64};
  std::vector<std::vector<double>> buffers(call.resources.threads);
  const auto copy = [&](TileWork work) {
    std::vector<double>& block = buffers[work.thread];
    block.resize(work.tile.shape.size());
    with_values(stored, [&](const auto* values) {
      work.tile.for_each_run({0, work.tile.shape.size()}, [&](std::int64_t offset, Range run) {
        for (std::int64_t i = 0; i < run.count; ++i) {
          block[run.first + i] = to_real<double>(values[offset + i]);
        }
      });
    });
    work.tile = {strip.whole, work.tile.shape, strip.first_row + work.tile.first_row,
                 strip.first_column + work.tile.first_column};
    consumer(work, block.data());
    return true;
  };
  NoSink none;
  return run_tiles(shape_only, kTileLoopEdges, none, call, copy, order);
}

RunStats for_each_stored_block(const DistanceSource& source, const BlockConsumer& consumer,
                               const CallContext& call, TileOrder order) {
  // A file is read in strips that are at least half a block wide.
  const std::int64_t max_size = source.kind == DistanceSource::Kind::file
                                    ? source.points * kTileLoopEdges.max / 2
                                    : source.shape().size();
  RunStats stats;
  std::vector<double> buffer;
  for (const Tile& strip : source.strips({0, source.points - 1}, max_size)) {
    stats.add(for_each_block_of_strip(strip, source.read(strip, buffer), consumer, call, order));
  }
  return stats;
}

// Reports the share of the distances that have been consumed, whatever work the tasks report.
class ConsumedShare final : public Progress {
 public:
  ConsumedShare(Progress& whole, std::int64_t total) : whole_(whole), total_(total) {}

  void add(std::int64_t count) { consumed_ += count; }
  void poll(double /*fraction_done*/) override {
    whole_.poll(static_cast<double>(consumed_) / static_cast<double>(total_));
  }

 private:
  Progress& whole_;
  std::int64_t total_;
  std::atomic<std::int64_t> consumed_{0};
};

}  // namespace

RunStats for_each_tile(const DistanceSource& source, const TileConsumer& consumer,
                       const CallContext& call) {
  if (source.kind != DistanceSource::Kind::points)
    return for_each_stored_tile(source, consumer, call);
  const auto consume = [&](const TileWork& work, const double* values) {
    consumer(work.tile, values, work.thread);
  };
  return for_each_computed_block(source.job, consume, call, TileOrder::any);
}

RunStats for_each_block(const DistanceSource& source, const BlockConsumer& consumer,
                        const CallContext& call, TileOrder order) {
  ConsumedShare progress(call.progress, source.shape().size());
  const CallContext counted{call.resources, progress, call.instruction_set};
  const auto consume = [&](const TileWork& work, const double* values) {
    consumer(work, values);
    progress.add(work.tile.shape.size());
  };
  return source.kind == DistanceSource::Kind::points
             ? for_each_computed_block(source.job, consume, counted, order)
             : for_each_stored_block(source, consume, counted, order);
}

}  // namespace gpustats::cpu
