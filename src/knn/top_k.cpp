#include "knn/top_k.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Queries are taken in batches with this many neighbours in all.
constexpr std::int64_t kBatchNeighbours = 16 * kMiB / kBytes<Neighbour>;
constexpr std::int64_t kNeighboursPerTask = 32 * kKiB;
constexpr std::int64_t kComparisonsPerCheckpoint = 256 * kKiB;

// Takes the scores of a batch, with a column for each query. A query collects up to twice the
// neighbours that it needs, and then drops the farther half. That costs a constant time for each
// score, however many are needed, so that no store() keeps Ctrl-C waiting.
class NearestSoFar final : public UnpagedSink {
 public:
  NearestSoFar(const Selection& selection, std::int64_t queries)
      : selection_(selection),
        count_(selection.count),
        capacity_(std::clamp(selection.cells.rows, count_, 2 * count_)),
        candidates_(queries * capacity_, Neighbour::nobody(selection.missing)),
        states_(queries, {0, Neighbour::nobody(selection.missing)}) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, selection_.cells.rows,
                    [&](std::int64_t query, Range rows, const double* scores) {
                      const std::lock_guard lock(locks_[query % locks_.size()]);
                      offer(query, rows, scores);
                    });
  }

  // The query's nearest, in order.
  const Neighbour* sorted(std::int64_t query, Team& team) {
    if (states_[query].size > count_) keep_nearest(query);
    Neighbour* list = &candidates_[query * capacity_];
    std::int64_t comparisons = 0;
    std::sort(list, list + count_, [&](const Neighbour& a, const Neighbour& b) {
      if (++comparisons % kComparisonsPerCheckpoint == 0) team.advance(0);
      return a.before(b);
    });
    return list;
  }

 private:
  struct State {
    std::int64_t size;
    Neighbour bound;  // what does not come before it cannot be among the nearest
  };

  void offer(std::int64_t query, Range rows, const double* scores) {
    State& state = states_[query];
    std::uint64_t farthest = order_of(state.bound.distance);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const double distance = as_distance(scores[i], selection_.scores, selection_.missing);
      if (order_of(distance) > farthest) continue;
      const Neighbour offered{distance, static_cast<double>(rows.first + i)};
      if (!offered.before(state.bound)) continue;
      candidates_[query * capacity_ + state.size++] = offered;
      if (state.size < capacity_) continue;
      keep_nearest(query);
      farthest = order_of(state.bound.distance);
    }
  }

  void keep_nearest(std::int64_t query) {
    Neighbour* list = &candidates_[query * capacity_];
    std::nth_element(list, list + count_ - 1, list + states_[query].size,
                     [](const Neighbour& a, const Neighbour& b) { return a.before(b); });
    states_[query] = {count_, list[count_ - 1]};
  }

  Selection selection_;
  std::int64_t count_;
  std::int64_t capacity_;
  std::vector<Neighbour> candidates_;
  std::vector<State> states_;
  std::array<std::mutex, 1024> locks_;
};

}  // namespace

Report select_on_host(const Selection& selection, const Columns& columns, Sink& sink,
                      const Call& call) {
  const std::int64_t queries = selection.cells.columns;
  const std::int64_t count = selection.count;
  const Pieces batches(queries, ceil_div(kBatchNeighbours, count));
  Team team(call, static_cast<double>(queries));
  Report report{};
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    NearestSoFar nearest(selection, batch.count);
    report.add(columns(batch, nearest, Stage(call, batch, queries).call()));

    team.advance(static_cast<double>(batch.count));
    const Pieces shares(batch.count, ceil_div(kNeighboursPerTask, count));
    team.run(shares.count(), [&](std::int64_t share, int /*worker*/) {
      const Range lists = shares.at(share);
      for (std::int64_t query = lists.first; query < lists.end(); ++query) {
        store_records(sink, {(batch.first + query) * count, count}, nearest.sorted(query, team));
      }
    });
  }
  return report;
}

}  // namespace gpustats
