#include "cuda/search.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/selection.h"
#include "cuda/download.h"
#include "cuda/filtered_search.h"
#include "cuda/pipeline.h"
#include "cuda/reservation.h"
#include "cuda/search_kernels.h"

namespace gpustats::cuda {
namespace {

// A warp selects for one query, so tiles must be wide to fill the device. With fewer queries than
// the least, sending every distance to the host costs little.
constexpr std::int64_t kStripQueries = 2048;
constexpr std::int64_t kLeastQueries = 64;

Report search_all_pairs(Session& session, const NeighbourJob& job, Sink& sink, const Call& call) {
  const Operand& queries = job.distances.pairing.right;
  const std::int64_t batch_size =
      std::min(queries.rows, session.room(call.resources) / 4 / (job.count * kBytes<Neighbour>));
  if (job.count > kLongestDeviceList || batch_size < kLeastQueries) {
    const auto distances = [&](const DistanceJob& part, Sink& heaps, const Call& stage) {
      return run_pipeline(session, part.pairing, distance_operation(session, part), heaps, stage);
    };
    return select_on_host(distances, job, sink, call);
  }

  Reservation memory(session, call.resources);
  const Lists lists{memory.take<Neighbour>(batch_size * job.count),
                    static_cast<std::int32_t>(job.count), job.distances.missing};
  const TileUse select = [&](const Tile& tile, const double* values) {
    launch_select(tile, values, lists, session.compute_stream());
  };
  Team team(call, static_cast<double>(queries.rows));
  Downloader downloader(session, team, sink);
  Report report{};
  const Pieces batches(queries.rows, batch_size);
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    const DistanceJob part = job.for_queries(batch);
    Operation operation = distance_operation(session, part);
    operation.strip_columns = kStripQueries;
    report.add(run_pipeline(session, part.pairing, operation, select,
                            Stage(call, batch, queries.rows).call()));
    team.advance(static_cast<double>(batch.count));
    downloader.copy_records(lists.neighbours, {batch.first * job.count, batch.count * job.count});
  }
  report.download += downloader.seconds();
  return report;
}

// Sends the lists of some chosen queries to their places among all the lists.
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

std::vector<double> gather_rows(const Operand& x, const std::vector<std::int64_t>& rows,
                                const Call& call) {
  std::vector<double> values(rows.size() * x.columns);
  Team(call).run(x.columns, [&](std::int64_t column, int /*worker*/) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      values[column * rows.size() + i] = value_at(x, rows[i], column);
    }
  });
  return values;
}

}  // namespace

Report search(Session& session, const NeighbourJob& job, Sink& sink, const Call& call) {
  const std::int64_t batch_size = filter_batch_size(session, job, call.resources);
  if (batch_size == 0) return search_all_pairs(session, job, sink, call);

  std::vector<std::int64_t> given_up;
  Report report = search_filtered(session, job, batch_size, sink, given_up, call);
  if (given_up.empty()) return report;

  NeighbourJob rest = job;
  Operand& queries = rest.distances.pairing.right;
  const auto count = static_cast<std::int64_t>(given_up.size());
  if (count == queries.rows) {
    report.add(search_all_pairs(session, job, sink, call));
    return report;
  }
  const std::vector<double> values = gather_rows(queries, given_up, call);
  queries = host_matrix(values.data(), count, queries.columns);
  Scatter scatter(sink, given_up.data(), job.count);
  report.add(search_all_pairs(session, rest, scatter, call));
  return report;
}

}  // namespace gpustats::cuda
