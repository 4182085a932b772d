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
  NearestSoFar(const TopK& top_k, std::int64_t queries)
      : top_k_(top_k),
        count_(top_k.count),
        capacity_(std::clamp(top_k.shape.rows, count_, 2 * count_)),
        candidates_(queries * capacity_, Neighbour::sentinel(top_k.missing)),
        states_(queries, {0, Neighbour::sentinel(top_k.missing)}) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, top_k_.shape.rows,
                    [&](std::int64_t query, Range rows, const double* scores) {
                      const std::lock_guard lock(locks_[query % locks_.size()]);
                      push(query, rows, scores);
                    });
  }

  // Sorts the query's top-k list, and returns it.
  const Neighbour* sorted(std::int64_t query, TaskGroup& tasks) {
    if (states_[query].size > count_) keep_nearest(query);
    Neighbour* list = &candidates_[query * capacity_];
    std::int64_t comparisons = 0;
    std::sort(list, list + count_, [&](const Neighbour& a, const Neighbour& b) {
      if (++comparisons % kComparisonsPerCheckpoint == 0) tasks.checkpoint();
      return a.before(b);
    });
    return list;
  }

 private:
  struct State {
    std::int64_t size;
    Neighbour bound;  // only a neighbour that comes before this one can be among the nearest
  };

  void push(std::int64_t query, Range rows, const double* scores) {
    State& state = states_[query];
    double farthest = state.bound.distance;
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const double distance = as_distance(scores[i], top_k_.scores, top_k_.missing);
      if (distance > farthest) continue;
      const Neighbour candidate{distance, static_cast<double>(rows.first + i)};
      if (!candidate.before(state.bound)) continue;
      candidates_[query * capacity_ + state.size++] = candidate;
      if (state.size < capacity_) continue;
      keep_nearest(query);
      farthest = state.bound.distance;
    }
  }

  void keep_nearest(std::int64_t query) {
    Neighbour* list = &candidates_[query * capacity_];
    std::nth_element(list, list + count_ - 1, list + states_[query].size,
                     [](const Neighbour& a, const Neighbour& b) { return a.before(b); });
    states_[query] = {count_, list[count_ - 1]};
  }

  TopK top_k_;
  std::int64_t count_;
  std::int64_t capacity_;
  std::vector<Neighbour> candidates_;
  std::vector<State> states_;
  std::array<std::mutex, 1024> locks_;
};

}  // namespace

RunStats top_k_on_host(const TopK& top_k, const ComputeColumns& columns, Sink& sink,
                       const CallContext& call) {
  const std::int64_t queries = top_k.shape.columns;
  const std::int64_t count = top_k.count;
  const Chunks batches(queries, ceil_div(kBatchNeighbours, count));
  TaskGroup tasks(call, static_cast<double>(queries));
  RunStats stats{};
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    NearestSoFar nearest(top_k, batch.count);
    stats.add(columns(batch, nearest, SubProgress(call, batch, queries).call()));

    tasks.checkpoint(static_cast<double>(batch.count));
    const Chunks chunks(batch.count, ceil_div(kNeighboursPerTask, count));
    tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
      const Range lists = chunks.at(chunk);
      for (std::int64_t query = lists.first; query < lists.end(); ++query) {
        store_structs(sink, {(batch.first + query) * count, count}, nearest.sorted(query, tasks));
      }
    });
  }
  return stats;
}

}  // namespace gpustats
