#include "core/selection.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "core/neighbour.h"
#include "core/team.h"

namespace gpustats {
namespace {

// Queries are taken in batches with this many neighbours in all.
constexpr std::int64_t kBatchNeighbours = 32 * kMiB / kBytes<Neighbour>;
constexpr std::int64_t kNeighboursPerTask = 32 * kKiB;

constexpr auto kBefore = [](const Neighbour& a, const Neighbour& b) { return a.before(b); };

// Takes the distances of a batch, with a column for each query.
class Heaps final : public UnpagedSink {
 public:
  Heaps(const NeighbourJob& job, std::int64_t queries)
      : references_(job.distances.pairing.left.rows),
        count_(job.count),
        lists_(queries * count_, Neighbour::nobody(job.distances.missing)) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, references_,
                    [&](std::int64_t query, Range rows, const double* distances) {
                      const std::lock_guard lock(locks_[query % locks_.size()]);
                      offer(&lists_[query * count_], rows, distances);
                    });
  }

  const Neighbour* sorted(Range queries) {
    for (std::int64_t query = queries.first; query < queries.end(); ++query) {
      std::sort_heap(&lists_[query * count_], &lists_[query * count_] + count_, kBefore);
    }
    return &lists_[queries.first * count_];
  }

 private:
  void offer(Neighbour* heap, Range rows, const double* distances) const {
    std::uint64_t farthest = order_of(heap->distance);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      if (order_of(distances[i]) > farthest) continue;
      const Neighbour offered{distances[i], static_cast<double>(rows.first + i)};
      if (!offered.before(*heap)) continue;
      std::pop_heap(heap, heap + count_, kBefore);
      heap[count_ - 1] = offered;
      std::push_heap(heap, heap + count_, kBefore);
      farthest = order_of(heap->distance);
    }
  }

  std::int64_t references_;
  std::int64_t count_;
  std::vector<Neighbour> lists_;
  std::array<std::mutex, 1024> locks_;
};

}  // namespace

Report select_on_host(const Distances& distances, const NeighbourJob& job, Sink& sink,
                      const Call& call) {
  const Operand& queries = job.distances.pairing.right;
  const Pieces batches(queries.rows, ceil_div(kBatchNeighbours, job.count));
  Team team(call, static_cast<double>(queries.rows));
  Report report{};
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    Heaps heaps(job, batch.count);
    Stage stage(call, batch, queries.rows);
    report.add(distances(job.for_queries(batch), heaps, stage.call()));

    team.advance(static_cast<double>(batch.count));
    const Pieces shares(batch.count, ceil_div(kNeighboursPerTask, job.count));
    team.run(shares.count(), [&](std::int64_t share, int /*worker*/) {
      const Range lists = shares.at(share);
      store_records(sink, {(batch.first + lists.first) * job.count, lists.count * job.count},
                    heaps.sorted(lists));
    });
  }
  return report;
}

}  // namespace gpustats
