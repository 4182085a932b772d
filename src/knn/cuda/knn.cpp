#include "knn/cuda/knn.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/sparse.h"
#include "distance/cuda/distances.h"
#include "knn/cuda/kernels.h"
#include "knn/cuda/prefilter.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"

namespace gpustats::cuda {
namespace {

// With fewer queries than this, sending every score to the host costs little.
constexpr std::int64_t kMinQueries = 64;
// The most values that a dense copy of some sparse queries may have.
constexpr std::int64_t kMaxGatheredValues = 16 * kMiB;

RunStats search_all_pairs(DeviceContext& context, const NeighbourJob& job, Sink& sink,
                          const CallContext& call) {
  const DistanceKernel distances(context, job.distances, call);
  return distances.with_setup(
      find_top_k(context, job.top_k(), distances.problem(), distances.kernel(), sink, call));
}

// Takes the lists of a subset of the queries, and stores each at its place among all the lists.
class Scatter final : public UnpagedSink {
 public:
  Scatter(Sink& all, const std::int64_t* queries, std::int64_t count)
      : all_(all), queries_(queries), list_values_(count * kValuesIn<Neighbour>) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, list_values_,
                    [&](std::int64_t list, Range part, const double* own) {
                      all_.store({queries_[list] * list_values_ + part.first, part.count}, own);
                    });
  }

 private:
  Sink& all_;
  const std::int64_t* queries_;
  std::int64_t list_values_;
};

std::vector<double> gather_rows(const MatrixView& x, const std::vector<std::int64_t>& rows,
                                const CallContext& call) {
  std::vector<double> values(rows.size() * x.columns);
  TaskGroup(call).run(x.columns, [&](std::int64_t column, int /*thread*/) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      values[column * rows.size() + i] = value_at(x, rows[i], column);
    }
  });
  return values;
}

}  // namespace

RunStats find_top_k(DeviceContext& context, const TopK& top_k, const PairwiseProblem& problem,
                    TileKernel kernel, Sink& sink, const CallContext& call) {
  const std::int64_t queries = top_k.shape.columns;
  const std::int64_t count = top_k.count;
  const std::int64_t batch_size =
      std::min(queries, context.available_bytes(call.resources) / 4 / (count * kBytes<Neighbour>));
  if (count > kMaxDeviceK || batch_size < kMinQueries) {
    const auto columns = [&](Range batch, Sink& scores, const CallContext& batch_call) {
      return run_pipeline(context, problem.for_columns(batch), kernel, scores, batch_call);
    };
    return top_k_on_host(top_k, columns, sink, call);
  }

  DeviceArena arena(context, call.resources);
  const TopKLists lists{arena.allocate<Neighbour>(batch_size * count),
                        static_cast<std::int32_t>(count), top_k.missing};
  const TileConsumer select = [&](const Tile& tile, const double* values) {
    launch_top_k(tile, values, top_k.scores, lists, context.compute_stream());
  };
  kernel.strip_columns = kStripQueries;
  TaskGroup tasks(call, static_cast<double>(queries));
  Downloader downloader(context, tasks, sink);
  RunStats stats{};
  const Chunks batches(queries, batch_size);
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    stats.add(run_pipeline(context, problem.for_columns(batch), kernel, select,
                           SubProgress(call, batch, queries).call()));
    tasks.checkpoint(static_cast<double>(batch.count));
    downloader.copy_structs(lists.neighbours, {batch.first * count, batch.count * count});
  }
  stats.download += downloader.seconds();
  return stats;
}

RunStats run(const NeighbourJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const std::int64_t batch_size = prefilter_batch_size(context, job, call.resources);
  if (batch_size == 0) return search_all_pairs(context, job, sink, call);

  std::vector<std::int64_t> overflowed;
  RunStats stats = search_with_prefilter(context, job, batch_size, sink, overflowed, call);
  if (overflowed.empty()) return stats;

  // The queries that overflowed are searched again, without the prefilter.
  NeighbourJob rest = job;
  MatrixView& queries = rest.distances.problem.right;
  const auto count = static_cast<std::int64_t>(overflowed.size());
  const bool too_large = queries.is_sparse() && count * queries.columns > kMaxGatheredValues;
  if (count == queries.rows || too_large) {
    stats.add(search_all_pairs(context, job, sink, call));
    return stats;
  }
  const std::vector<double> values = gather_rows(queries, overflowed, call);
  queries = host_matrix(values.data(), count, queries.columns);
  Scatter scatter(sink, overflowed.data(), job.count);
  stats.add(search_all_pairs(context, rest, scatter, call));
  return stats;
}

}  // namespace gpustats::cuda
