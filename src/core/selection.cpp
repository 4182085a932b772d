#include "core/selection.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "core/team.h"

namespace gpustats {
namespace {

// Queries are taken in batches with this many neighbours in all.
constexpr std::int64_t kBatchNeighbours = 32 * kMiB / kBytes<Neighbour>;
constexpr std::int64_t kNeighboursPerTask = 32 * kKiB;

constexpr auto kBefore = [](const Neighbour& a, const Neighbour& b) { return a.before(b); };

// Takes the scores of a batch, with a column for each query.
class Heaps final : public UnpagedSink {
 public:
  Heaps(const Selection& selection, std::int64_t queries)
      : selection_(selection),
        count_(selection.count),
        lists_(queries * count_, Neighbour::nobody(selection.missing)) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, selection_.cells.rows,
                    [&](std::int64_t query, Range rows, const double* scores) {
                      const std::lock_guard lock(locks_[query % locks_.size()]);
                      offer(&lists_[query * count_], rows, scores);
                    });
  }

  // As std::sort_heap(), with checkpoints.
  const Neighbour* sorted(Range queries, Team& team) {
    for (std::int64_t query = queries.first; query < queries.end(); ++query) {
      Neighbour* heap = &lists_[query * count_];
      for (std::int64_t left = count_; left > 1; --left) {
        std::pop_heap(heap, heap + left, kBefore);
        if (left % kNeighboursPerTask == 0) team.advance(0);
      }
    }
    return &lists_[queries.first * count_];
  }

 private:
  void offer(Neighbour* heap, Range rows, const double* scores) const {
    std::uint64_t farthest = order_of(heap->distance);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const double distance = as_distance(scores[i], selection_.scores, selection_.missing);
      if (order_of(distance) > farthest) continue;
      const Neighbour offered{distance, static_cast<double>(rows.first + i)};
      if (!offered.before(*heap)) continue;
      std::pop_heap(heap, heap + count_, kBefore);
      heap[count_ - 1] = offered;
      std::push_heap(heap, heap + count_, kBefore);
      farthest = order_of(heap->distance);
    }
  }

  Selection selection_;
  std::int64_t count_;
  std::vector<Neighbour> lists_;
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
    Heaps heaps(selection, batch.count);
    report.add(columns(batch, heaps, Stage(call, batch, queries).call()));

    team.advance(static_cast<double>(batch.count));
    const Pieces shares(batch.count, ceil_div(kNeighboursPerTask, count));
    team.run(shares.count(), [&](std::int64_t share, int /*worker*/) {
      const Range lists = shares.at(share);
      store_records(sink, {(batch.first + lists.first) * count, lists.count * count},
                    heaps.sorted(lists, team));
    });
  }
  return report;
}

}  // namespace gpustats
