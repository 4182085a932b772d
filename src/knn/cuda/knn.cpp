#include "knn/cuda/knn.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "distance/cuda/distances.h"
#include "knn/cuda/kernels.h"
#include "knn/cuda/prefilter.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"

namespace gpustats::cuda {
namespace {

// With fewer queries than this, sending every score to the host costs little.
constexpr std::int64_t kLeastQueries = 64;

Report search_all_pairs(Session& session, const NeighbourJob& job, Sink& sink, const Call& call) {
  const DistanceWork work(session, job.distances, call);
  return work.with_own(
      select(session, selection_of(job), work.pairing(), work.operation(), sink, call));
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

Report select(Session& session, const Selection& selection, const Pairing& pairing,
              Operation operation, Sink& sink, const Call& call) {
  const std::int64_t queries = selection.cells.columns;
  const std::int64_t count = selection.count;
  const std::int64_t batch_size =
      std::min(queries, session.room(call.resources) / 4 / (count * kBytes<Neighbour>));
  if (count > kLongestDeviceList || batch_size < kLeastQueries) {
    const auto columns = [&](Range batch, Sink& scores, const Call& stage) {
      return run_pipeline(session, pairing.for_columns(batch), operation, scores, stage);
    };
    return select_on_host(selection, columns, sink, call);
  }

  Reservation memory(session, call.resources);
  const Lists lists{memory.take<Neighbour>(batch_size * count), static_cast<std::int32_t>(count),
                    selection.missing};
  const TileUse offer = [&](const Tile& tile, const double* values) {
    launch_select(tile, values, selection.scores, lists, session.compute_stream());
  };
  operation.strip_columns = kStripQueries;
  Team team(call, static_cast<double>(queries));
  Downloader downloader(session, team, sink);
  Report report{};
  const Pieces batches(queries, batch_size);
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    report.add(run_pipeline(session, pairing.for_columns(batch), operation, offer,
                            Stage(call, batch, queries).call()));
    team.advance(static_cast<double>(batch.count));
    downloader.copy_records(lists.neighbours, {batch.first * count, batch.count * count});
  }
  report.download += downloader.seconds();
  return report;
}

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
