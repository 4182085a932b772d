#include "knn/shared_neighbours.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/task_group.h"

namespace gpustats {
namespace {

constexpr std::int64_t kNeighboursPerSnnTask = 8 * kKiB;

// One comparison, since a second would often be mispredicted.
bool contains(Range range, std::int64_t index) {
  return static_cast<std::uint64_t>(index - range.first) < static_cast<std::uint64_t>(range.count);
}

// For each point, the points that have it as a neighbour, in rising order, and its rank there.
struct ReverseLists {
  std::vector<std::int64_t> starts;
  std::unique_ptr<std::int32_t[]> points;
  std::unique_ptr<std::uint16_t[]> ranks;  // only for SnnWeight::rank
};

// A counting sort. Each thread reads all the indices, and takes those in its own range.
ReverseLists reverse_lists(const SnnProblem& problem, TaskGroup& tasks) {
  const std::int64_t size = problem.points * problem.count;
  ReverseLists lists{std::vector<std::int64_t>(problem.points + 1), nullptr, nullptr};
  const Chunks ranges(problem.points, ceil_div(problem.points, tasks.size()));
  const auto for_each_edge = [&](auto visit) {
    tasks.run(ranges.count(), [&](std::int64_t index, int /*thread*/) {
      const Range own = ranges.at(index);
      for (std::int64_t point = 0; point < problem.points; ++point) {
        for (std::int64_t rank = 0; rank < problem.count; ++rank) {
          const std::int64_t neighbour = problem.indices[rank * problem.points + point] - 1;
          if (contains(own, neighbour)) visit(point, rank, neighbour);
        }
        if (point % (16 * kKiB) == 0) tasks.checkpoint();
      }
    });
  };
  for_each_edge([&](auto /*point*/, auto /*rank*/, std::int64_t to) { ++lists.starts[to + 1]; });
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  require_invariant(lists.starts.back() == size, "every neighbour is one of the points");
  lists.points.reset(new std::int32_t[size]);
  if (problem.weight == SnnWeight::rank) lists.ranks.reset(new std::uint16_t[size]);
  std::vector<std::int64_t> next = lists.starts;
  for_each_edge([&](std::int64_t point, std::int64_t rank, std::int64_t to) {
    if (lists.ranks) lists.ranks[next[to]] = static_cast<std::uint16_t>(rank);
    lists.points[next[to]++] = static_cast<std::int32_t>(point);
  });
  return lists;
}

// A neighbour that is twice in a list would be counted twice, and a score could overflow.
void refuse_repeats(const SnnProblem& problem, const ReverseLists& lists) {
  for (std::int64_t point = 0; point < problem.points; ++point) {
    const std::int32_t* end = lists.points.get() + lists.starts[point + 1];
    if (std::adjacent_find(end - (lists.starts[point + 1] - lists.starts[point]), end) == end)
      continue;
    throw Error(Failure::argument,
                "A row of `x$nn.index` has a neighbour twice, or the point itself after its first "
                "place. Pass a result of gpuKnn() with no `query`.");
  }
}

// A pair's "score" is its s, or for SnnWeight::rank 2k - r. It is 0 if they share no neighbour, and
// the weight does not fall as it rises.
double weight_of(const SnnProblem& problem, double score) {
  const auto k = static_cast<double>(problem.count);
  if (problem.weight == SnnWeight::jaccard) return score / (2 * k - score);
  return problem.weight == SnnWeight::number ? score : std::max(k - 1 - (2 * k - score) / 2, 1e-6);
}

// The edges from some consecutive points to themselves and to earlier points: the other end and the
// score of each. The graph is symmetric, so that is all of it.
struct Edges {
  std::vector<std::int32_t> others;
  std::vector<std::uint16_t> scores;
};

// Finds the edges of one point after another. Each thread needs its own.
class EdgeFinder {
 public:
  EdgeFinder(const SnnProblem& problem, const ReverseLists& lists)
      : problem_(problem), lists_(lists), marks_(problem.points), ranges_(problem.count) {
    while (min_score_ <= 2 * problem.count && weight_of(problem, min_score_) < problem.prune) {
      ++min_score_;
    }
  }

  // Appends a point's Edges, in the order of their other ends. Returns their number.
  std::int32_t find(std::int64_t point, Edges& edges) {
    start(point);
    std::int32_t* end = lists_.ranks ? add_scores<true>(point) : add_scores<false>(point);
    if (problem_.weight != SnnWeight::jaccard) end = std::remove(found_.data(), end, point);
    std::sort(found_.data(), end);
    for (const std::int32_t* other = found_.data(); other < end; ++other) {
      edges.others.push_back(*other);
      edges.scores.push_back(static_cast<std::uint16_t>(marks_[*other] - base_));
    }
    return static_cast<std::int32_t>(end - found_.data());
  }

 private:
  // Sets every score to 0, and looks up the reverse lists of a point's neighbours.
  void start(std::int64_t point) {
    const auto max_score = static_cast<int>(2 * problem_.count);
    base_ += max_score;
    if (base_ + max_score > UINT16_MAX) {
      std::fill(marks_.begin(), marks_.end(), 0);
      base_ = 0;
    }
    std::int64_t total = 0;
    for (std::int64_t rank = 0; rank < problem_.count; ++rank) {
      const std::int64_t* starts =
          &lists_.starts[problem_.indices[rank * problem_.points + point] - 1];
      ranges_[rank] = {starts[0], starts[1] - starts[0]};
      __builtin_prefetch(&lists_.points[starts[0]]);
      total += ranges_[rank].count;
    }
    found_.resize(std::max<std::size_t>(found_.size(), std::min(total, problem_.points) + 1));
  }

  // Scores the points in those lists, up to `point`. Those that reach min_score_ go to found_,
  // whose end it returns.
  template <bool kByRank>
  std::int32_t* add_scores(std::int64_t point) {
    const std::int32_t* points = lists_.points.get();
    std::uint16_t* marks = marks_.data();
    std::int32_t* end = found_.data();
    const int base = base_;
    const int min_mark = base + min_score_;
    int best_mark = base + static_cast<int>(2 * problem_.count);
    for (const Range range : ranges_) {
      for (std::int64_t entry = range.first; entry < range.end() && points[entry] <= point;
           ++entry) {
        const std::int32_t other = points[entry];
        const int before = std::max<int>(marks[other], base);
        const int after = kByRank ? std::max(before, best_mark - lists_.ranks[entry]) : before + 1;
        marks[other] = static_cast<std::uint16_t>(after);
        if (after >= min_mark && before < min_mark) *end++ = other;
      }
      --best_mark;
    }
    return end;
  }

  const SnnProblem& problem_;
  const ReverseLists& lists_;
  int min_score_ = 1;
  // A point's score is its mark less `base_`, or 0 if that is negative. So raising the base clears
  // all scores. Marks are read in no order, and have 16 bits so that more of them stay cached.
  int base_ = 0;
  std::vector<std::uint16_t> marks_;
  std::vector<Range> ranges_;
  std::vector<std::int32_t> found_;
};

// The Edges of each chunk of points. Writes each point's number of them to `counts`.
std::vector<Edges> find_edges(const SnnProblem& problem, const Chunks& chunks,
                              std::vector<std::int32_t>& counts, const CallContext& call) {
  TaskGroup tasks(call, static_cast<double>(problem.points));
  const ReverseLists lists = reverse_lists(problem, tasks);
  refuse_repeats(problem, lists);
  std::vector<std::unique_ptr<EdgeFinder>> finders(tasks.size());
  std::vector<Edges> edges(chunks.count());
  std::atomic<std::int64_t> total{0};
  tasks.run(chunks.count(), [&](std::int64_t chunk, int thread) {
    if (!finders[thread]) finders[thread] = std::make_unique<EdgeFinder>(problem, lists);
    const Range own = chunks.at(chunk);
    Edges found;
    for (std::int64_t point = own.first; point < own.end(); ++point) {
      counts[point] = finders[thread]->find(point, found);
    }
    edges[chunk] = found;  // A copy has no spare capacity.
    if ((total += 2 * static_cast<std::int64_t>(found.others.size())) > problem.max_edges) {
      throw Error(Failure::memory,
                  "The graph has more edges than the memory or a dgCMatrix holds. Lower `k`, raise "
                  "`prune`, or drop duplicate points.");
    }
    tasks.checkpoint(static_cast<double>(own.count));
  });
  return edges;
}

}  // namespace

void compute_snn(const SnnProblem& problem, OutputView<std::int32_t> starts,
                 const OutputAllocator& outputs, const CallContext& call) {
  require_invariant(2 * problem.count <= UINT16_MAX, "a score fits in 16 bits");
  const Chunks chunks(problem.points, ceil_div(kNeighboursPerSnnTask, problem.count));
  std::vector<std::int32_t> counts(problem.points);
  const std::vector<Edges> edges = find_edges(problem, chunks, counts, call);

  // Calls `visit(row, column, score)` for each element of the graph. A thread takes a range of the
  // columns, whose rows then come in rising order.
  TaskGroup tasks(call);
  const Chunks ranges(problem.points, ceil_div(problem.points, tasks.size()));
  const auto for_each_element = [&](auto visit) {
    tasks.run(ranges.count(), [&](std::int64_t range, int /*thread*/) {
      const Range own = ranges.at(range);
      for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
        const Range points = chunks.at(chunk);
        std::size_t edge = 0;
        for (std::int64_t point = points.first; point < points.end() && points.end() > own.first;
             ++point) {
          for (const std::size_t end = edge + counts[point]; edge < end; ++edge) {
            const std::int64_t other = edges[chunk].others[edge];
            if (contains(own, point)) visit(other, point, edges[chunk].scores[edge]);
            if (contains(own, other) && other != point)
              visit(point, other, edges[chunk].scores[edge]);
          }
        }
        tasks.checkpoint();
      }
    });
  };
  std::fill_n(starts.data, starts.size, 0);
  for_each_element(
      [&](auto /*row*/, std::int64_t column, auto /*score*/) { ++starts[column + 1]; });
  std::partial_sum(starts.data, starts.data + starts.size, starts.data);

  const auto indices = outputs.allocate<std::int32_t>("indices", starts[problem.points]);
  const auto values = outputs.allocate<double>("values", starts[problem.points]);
  std::vector<std::int32_t> next(starts.data, starts.data + problem.points);
  for_each_element([&](std::int64_t row, std::int64_t column, double score) {
    indices[next[column]] = static_cast<std::int32_t>(row);
    values[next[column]++] = weight_of(problem, score);
  });
}

}  // namespace gpustats
