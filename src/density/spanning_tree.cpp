#include "density/spanning_tree.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "density/disjoint_sets.h"
#include "density/job.h"
#include "density/single_linkage.h"
#include "knn/search.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// A point's list has this many neighbours beyond its core distance. With fewer, more components
// would be left for the passes over all distances.
constexpr std::int64_t kSpareNeighbours = 16;

// The part of the spanning tree that is known.
class Forest {
 public:
  explicit Forest(std::int64_t points) : sets_(points), components_(points) { join({}); }

  [[nodiscard]] const std::int32_t* components() const { return components_.data(); }
  [[nodiscard]] std::int32_t component_count() const { return component_count_; }
  [[nodiscard]] const std::vector<EdgeKey>& edges() const { return edges_; }

  // Takes each edge that closes no cycle, and numbers the components anew. Each edge must be a
  // lightest one out of some component, or kNoEdge.
  void join(const std::vector<EdgeKey>& lightest) {
    for (const EdgeKey& edge : lightest) {
      if (edge.ends != EdgeKey::kNone && sets_.unite(edge.first(), edge.second()))
        edges_.push_back(edge);
    }
    component_count_ = 0;
    for (std::int32_t point = 0; point < static_cast<std::int64_t>(components_.size()); ++point) {
      const std::int32_t root = sets_.find(point);
      components_[point] = root == point ? component_count_++ : components_[root];
    }
  }

 private:
  DisjointSets sets_;
  std::vector<std::int32_t> components_;
  std::int32_t component_count_ = 0;
  std::vector<EdgeKey> edges_;
};

// Each point's nearest neighbours, among which it may be itself.
class NeighbourLists {
 public:
  NeighbourLists(const Device& device, const ReachabilityProblem& problem, const CallContext& call)
      : points_(problem.distances.points),
        length_(std::min(problem.core_rank + 1 + kSpareNeighbours, points_)),
        lists_(points_ * length_) {
    NeighbourJob search{problem.distances.job, length_};
    search.distances.problem.layout = Layout::dense;
    stats_ = problem.distances.kind == DistanceSource::Kind::points
                 ? NeighbourSearch{device}.run(search, lists_.sink(), call)
                 : device.run(StoredNeighbourJob{problem.distances, length_}, lists_.sink(), call);
  }

  [[nodiscard]] const RunStats& stats() const { return stats_; }

  // Returns a faulty point, as in density/job.h.
  [[nodiscard]] std::int32_t write_core_distances(std::int64_t rank, OutputView<double> to) const {
    for (std::int32_t point = 0; point < points_; ++point) {
      std::int64_t seen = 0;
      for (const Neighbour* one = list_of(point); one < list_of(point + 1); ++one) {
        if (one->index == point) continue;
        if (ReachabilityGraph::is_faulty(one->distance)) return point + 1;
        if (++seen == rank) to[point] = one->distance;
      }
    }
    return 0;
  }

  // Runs Boruvka's algorithm for as long as the lists prove edges to be the lightest. An edge from
  // a point that is not in its list weighs at least the last distance there.
  void grow(Forest& forest, const double* core_distances, const CallContext& call) const {
    TaskGroup tasks(call);
    const ReachabilityGraph graph{core_distances, forest.components()};
    // At first each edge is a loop, which is to be replaced.
    std::vector<EdgeKey> listed(points_);
    for (std::int32_t before = 0; before != forest.component_count();) {
      before = forest.component_count();
      tasks.run(chunks().count(), [&](std::int64_t chunk, int /*thread*/) {
        for (auto point = chunks().at(chunk).first; point < chunks().at(chunk).end(); ++point) {
          update_lightest(graph, point, listed[point]);
        }
      });
      std::vector<EdgeKey> lightest(before, kNoEdge);
      std::vector<double> least_unlisted(before, kInfinity);
      for (std::int64_t point = 0; point < points_; ++point) {
        const std::int32_t own = graph.components[point];
        if (listed[point].before(lightest[own])) lightest[own] = listed[point];
        least_unlisted[own] = std::min(least_unlisted[own], list_of(point)[length_ - 1].distance);
      }
      for (std::int32_t own = 0; own < before; ++own) {
        if (bit_cast<double>(lightest[own].weight) > least_unlisted[own]) lightest[own] = kNoEdge;
      }
      forest.join(lightest);
    }
  }

  // The edges of a minimum spanning tree, and those of the lists that may tie with one. These are
  // found by a hash of the weight, since taking a few more does no harm.
  [[nodiscard]] std::vector<std::vector<EdgeKey>> with_ties(const std::vector<EdgeKey>& tree,
                                                            const double* core_distances,
                                                            TaskGroup& tasks) const {
    std::vector<bool> is_in_tree(64 * tree.size() + 1);
    const auto hash = [&](const EdgeKey& edge) { return edge.weight % is_in_tree.size(); };
    for (const EdgeKey& edge : tree) is_in_tree[hash(edge)] = true;
    const ReachabilityGraph graph{core_distances, nullptr};
    std::vector<std::vector<EdgeKey>> edges(chunks().count());
    tasks.run(chunks().count(), [&](std::int64_t chunk, int /*thread*/) {
      for (auto point = chunks().at(chunk).first; point < chunks().at(chunk).end(); ++point) {
        for (const Neighbour* one = list_of(point); one < list_of(point + 1); ++one) {
          if (one->index == static_cast<double>(point)) continue;
          const EdgeKey edge =
              graph.edge(point, static_cast<std::int64_t>(one->index), one->distance);
          if (is_in_tree[hash(edge)]) edges[chunk].push_back(edge);
        }
      }
    });
    edges.push_back(tree);
    return edges;
  }

 private:
  [[nodiscard]] Chunks chunks() const { return {points_, ceil_div(kPageValues / 8, length_)}; }
  [[nodiscard]] const Neighbour* list_of(std::int64_t point) const {
    return lists_.data() + point * length_;
  }

  // Makes `lightest` the first edge of the point's list that leaves its component. Components only
  // grow, so one that still does is still the first.
  void update_lightest(const ReachabilityGraph& graph, std::int64_t point,
                       EdgeKey& lightest) const {
    if (lightest.ends == EdgeKey::kNone ||
        graph.components[lightest.first()] != graph.components[lightest.second()]) {
      return;
    }
    lightest = kNoEdge;
    for (const Neighbour* one = list_of(point); one < list_of(point + 1); ++one) {
      const auto other = static_cast<std::int64_t>(one->index);
      if (graph.components[other] == graph.components[point]) continue;
      const EdgeKey edge = graph.edge(point, other, one->distance);
      if (edge.before(lightest)) lightest = edge;
    }
  }

  std::int64_t points_;
  std::int64_t length_;
  HostBuffer<Neighbour> lists_;
  RunStats stats_;
};

}  // namespace

ReachabilityResult compute_reachability_tree(const Device& device,
                                             const ReachabilityProblem& problem,
                                             OutputView<double> core_distances, const Tree& tree,
                                             const CallContext& call) {
  // The number of passes is not known, so each takes a third of the progress that is left.
  double done = 0;
  const auto next_pass = [&] {
    const double from = std::exchange(done, done + (1 - done) / 3);
    return SubProgress(call, from, done);
  };
  Forest forest(problem.distances.points);
  std::optional<NeighbourLists> lists(std::in_place, device, problem, next_pass().call());
  ReachabilityResult result{lists->stats(),
                            lists->write_core_distances(problem.core_rank, core_distances)};
  if (result.faulty_point != 0) return result;
  lists->grow(forest, core_distances.data, SubProgress(call, done, done).call());
  for (bool checked = !problem.checks_all; forest.component_count() > 1 || !checked;
       checked = true) {
    std::vector<EdgeKey> lightest(forest.component_count());
    const LightestEdgesJob job{problem.distances,
                               {core_distances.data, forest.components()},
                               {lightest.data(), forest.component_count()},
                               {&result.faulty_point, 1}};
    result.stats.add(device.run(job, next_pass().call()));
    if (result.faulty_point != 0) return result;
    forest.join(lightest);
  }
  SubProgress ending(call, 1, 1);
  TaskGroup tasks(ending.call());
  const auto edges = lists->with_ties(forest.edges(), core_distances.data, tasks);
  lists.reset();
  write_single_linkage(edges, tree, tasks);
  return result;
}

}  // namespace gpustats
