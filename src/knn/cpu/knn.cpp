#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "base/stopwatch.h"
#include "distance/metrics_elementwise.h"
#include "knn/cpu/prefilter.h"
#include "knn/job.h"
#include "knn/top_k.h"

// The neighbour search on the CPU: from every distance, or with the prefilter.

namespace gpustats {
namespace {

// The most candidates that a thread's queries have room for.
constexpr std::int64_t kMaxBlockCandidates = kMiB;
// A query has overflowed once it has needed the exact distances of this share of the references.
// They take about this many times as long one by one as in a tile.
constexpr std::int64_t kExactDistanceCost = 16;

// Finds the top-k lists of one block of queries after another.
class TopKSearch {
 public:
  TopKSearch(const cpu::Prefilter& prefilter, const NeighbourJob& job)
      : prefilter_(prefilter),
        k_(static_cast<std::int32_t>(job.count)),
        capacity_(static_cast<std::int32_t>(candidate_capacity(job.count))),
        max_refined_(capacity_ + job.distances.problem.left.rows / kExactDistanceCost) {}

  void run(cpu::QueryBlock& block, TaskGroup& tasks) {
    candidates_.resize(block.size() * capacity_);
    heaps_.assign(block.size() * k_, -kFloatInfinity);
    states_.resize(block.size());
    for (State& state : states_) state.reset();
    prefilter_.scan(block, tasks, [&](std::int64_t query, const Candidate& candidate) {
      const Shortlist list = shortlist(query);
      list[states_[query].candidates++] = candidate;
      if (list.offer(least_score(candidate.score, prefilter_.slack_at(candidate.position))))
        block.lower_radius(query,
                           prefilter_.frame().radius_of(block.bound(query), list.kth_score()));
      if (states_[query].candidates == capacity_) make_room(block, query, tasks);
    });
  }

  // The query's sorted list, or null if it has overflowed.
  const Neighbour* finish(cpu::QueryBlock& block, std::int64_t query) {
    State& state = states_[query];
    if (state.refined > max_refined_) return nullptr;
    state.candidates = shortlist(query).prune(state.candidates, block.threshold(query));
    refine(block, query);
    require_invariant(static_cast<std::int64_t>(state.nearest.size()) == k_,
                      "the prefilter leaves k candidates");
    return state.nearest.data();
  }

 private:
  struct State {
    std::int32_t candidates;
    std::int64_t refined;
    std::vector<Neighbour> nearest;  // sorted, and at most k

    void reset() {
      candidates = 0;
      refined = 0;
      nearest.clear();
    }
  };

  Shortlist shortlist(std::int64_t query) {
    return {&candidates_[query * capacity_], &heaps_[query * k_], k_, 1};
  }

  void make_room(cpu::QueryBlock& block, std::int64_t query, TaskGroup& tasks) {
    State& state = states_[query];
    state.candidates = shortlist(query).prune(state.candidates, block.threshold(query));
    if (state.candidates <= capacity_ / 2) return;
    refine(block, query);
    block.lower_radius(query, prefilter_.radius_of(state.nearest.back().distance));
    if (state.refined > max_refined_) block.abandon(query);
    tasks.checkpoint();
  }

  // Moves the candidates into the top-k list, by their exact distances.
  void refine(const cpu::QueryBlock& block, std::int64_t query) {
    State& state = states_[query];
    std::vector<Neighbour>& nearest = state.nearest;
    const Shortlist list = shortlist(query);
    for (std::int32_t i = 0; i < state.candidates; ++i) {
      nearest.push_back({prefilter_.distance(block, query, list[i].position),
                         static_cast<double>(prefilter_.row_at(list[i].position))});
    }
    std::sort(nearest.begin(), nearest.end(),
              [](const Neighbour& a, const Neighbour& b) { return a.before(b); });
    nearest.resize(std::min<std::size_t>(nearest.size(), k_));
    state.refined += std::exchange(state.candidates, 0);
  }

  const cpu::Prefilter& prefilter_;
  std::int32_t k_;
  std::int32_t capacity_;
  std::int64_t max_refined_;
  std::vector<Candidate> candidates_;
  std::vector<float> heaps_;
  std::vector<State> states_;
};

// Keeps each query's nearest reference, from distances with a column for each reference.
class NearestReference final : public UnpagedSink {
 public:
  NearestReference(std::int64_t queries, double missing)
      : nearest_(queries, Neighbour::sentinel(missing)) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, static_cast<std::int64_t>(nearest_.size()),
                    [&](std::int64_t reference, Range queries, const double* distances) {
                      // Tiles that share a query begin at the same one.
                      const std::lock_guard lock(locks_[queries.first % locks_.size()]);
                      for (std::int64_t i = 0; i < queries.count; ++i) {
                        Neighbour& nearest = nearest_[queries.first + i];
                        const Neighbour other{distances[i], static_cast<double>(reference)};
                        const bool is_lower = other.distance < nearest.distance;
                        const bool is_clear = is_lower != (other.distance > nearest.distance);
                        // Indexing takes the place of a branch that would often be mispredicted.
                        const Neighbour* both[2] = {&nearest, &other};
                        nearest =
                            *both[static_cast<int>(is_clear ? is_lower : other.before(nearest))];
                      }
                    });
  }

  [[nodiscard]] const Neighbour* data() const { return nearest_.data(); }

 private:
  std::vector<Neighbour> nearest_;
  std::array<std::mutex, 127> locks_;
};

// The nearest of a few references, as for k-means. The tile loop's vectors run across the rows of
// its left operand, so the queries go there. The metric must be symmetric to the last bit.
RunStats find_nearest_of_few(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  const auto& [references, queries, layout, arithmetic] = job.distances.problem;
  const Chunks batches(queries.rows, 32 * kKiB * call.resources.threads);
  RunStats stats;
  for (std::int64_t index = 0; index < batches.count(); ++index) {
    const Range batch = batches.at(index);
    DistanceJob transposed = job.distances;
    transposed.problem = {queries.some_rows(batch), references, layout, arithmetic};
    NearestReference nearest(batch.count, job.distances.missing);
    stats.add(run_on_cpu(transposed, nearest, SubProgress(call, batch, queries.rows).call()));
    const Chunks parts(batch.count, 32 * kKiB);
    TaskGroup(call).run(parts.count(), [&](std::int64_t part, int /*thread*/) {
      const Range own = parts.at(part);
      store_structs(sink, {batch.first + own.first, own.count}, nearest.data() + own.first);
    });
  }
  return stats;
}

}  // namespace

RunStats run_on_cpu(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  if (job.count == 1 && job.distances.problem.left.rows < job.distances.problem.right.rows &&
      job.distances.metric == std::string_view(SquaredEuclidean::kName)) {
    return find_nearest_of_few(job, sink, call);
  }
  const auto columns = [&](Range queries, Sink& scores, const CallContext& batch_call) {
    return run_on_cpu(job.distances.for_columns(queries), scores, batch_call);
  };
  return top_k_on_host(job.top_k(), columns, sink, call);
}

bool suits_cpu_prefilter(const NeighbourJob& job) {
  return job.count <= job.distances.problem.left.rows / kExactDistanceCost &&
         cpu::Prefilter::suits(job.distances);
}

RunStats run_on_cpu(const PrefilterJob& job, Sink& sink, const CallContext& call) {
  const Stopwatch stopwatch;
  const std::int64_t k = job.search.count;
  const cpu::Prefilter prefilter(job.search.distances, job.cells, call);
  std::vector<TopKSearch> searches(call.resources.threads, TopKSearch(prefilter, job.search));
  prefilter.for_each_block(ceil_div(kMaxBlockCandidates, candidate_capacity(k)),
                           [&](cpu::QueryBlock& block, TaskGroup& tasks, int thread) {
                             searches[thread].run(block, tasks);
                             for (std::int64_t query = 0; query < block.size(); ++query) {
                               const Neighbour* list = searches[thread].finish(block, query);
                               tasks.checkpoint();
                               if (list == nullptr) continue;
                               store_structs(sink, {block.row(query) * k, k}, list);
                               job.answered[block.row(query)] = 1;
                             }
                           });
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats
