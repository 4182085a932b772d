#include "density/single_linkage.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "density/disjoint_sets.h"

namespace gpustats {
namespace {

constexpr std::int32_t kPointsPerCheckpoint = 16 * kKiB;

// A weight, and the point to which its edge leads.
using Arc = std::pair<double, std::int32_t>;

// The arcs of point i are arcs[starts[i]] to arcs[starts[i + 1] - 1].
struct AdjacencyLists {
  AdjacencyLists(const std::vector<std::vector<EdgeKey>>& edges, std::int64_t points,
                 TaskGroup& tasks)
      : starts(points + 1) {
    const auto for_each_arc = [&](auto visit) {
      for (const std::vector<EdgeKey>& some : edges) {
        for (const EdgeKey& edge : some) {
          visit(edge.first(), Arc{bit_cast<double>(edge.weight), edge.second()});
          visit(edge.second(), Arc{bit_cast<double>(edge.weight), edge.first()});
        }
        tasks.checkpoint();
      }
    };
    for_each_arc([&](std::int32_t from, const Arc& /*arc*/) { ++starts[from]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    arcs.resize(starts.back());
    for_each_arc([&](std::int32_t from, const Arc& arc) { arcs[--starts[from]] = arc; });
  }

  std::vector<std::int64_t> starts;
  std::vector<Arc> arcs;
};

// Each point's arc to its parent, by Prim's algorithm from point 0. Of equally near points the
// first is taken next, and its parent is the one that first offered that weight.
std::vector<Arc> arcs_to_parents(const AdjacencyLists& graph, TaskGroup& tasks) {
  std::vector<Arc> parents(graph.starts.size() - 1, {kInfinity, 0});
  std::vector<bool> is_taken(parents.size());
  std::priority_queue<Arc, std::vector<Arc>, std::greater<>> offers;
  offers.emplace(0, 0);
  for (std::int32_t taken = 0; !offers.empty();) {
    const std::int32_t point = offers.top().second;
    offers.pop();
    if (is_taken[point]) continue;
    is_taken[point] = true;
    for (std::int64_t i = graph.starts[point]; i < graph.starts[point + 1]; ++i) {
      const auto [weight, other] = graph.arcs[i];
      if (is_taken[other] || weight >= parents[other].first) continue;
      parents[other] = {weight, point};
      offers.emplace(weight, other);
    }
    if (++taken % kPointsPerCheckpoint == 0) tasks.checkpoint();
  }
  return parents;
}

}  // namespace

// Equal weights are merged in the order of their children, and the child's side is the left.
void write_single_linkage(const std::vector<std::vector<EdgeKey>>& edges, const Tree& tree,
                          TaskGroup& tasks) {
  const auto merges = static_cast<std::int32_t>(tree.height.size);
  const std::vector<Arc> parents = arcs_to_parents({edges, merges + 1, tasks}, tasks);
  std::vector<Arc> children(merges);
  for (std::int32_t i = 0; i < merges; ++i) children[i] = {parents[i + 1].first, i + 1};
  std::sort(children.begin(), children.end());
  tasks.checkpoint();

  DisjointSets sets(merges + 1);
  // R's name for the cluster of each root: -i for point i, or the number of its last merge.
  std::vector<std::int32_t> names(merges + 1);
  for (std::int32_t point = 0; point <= merges; ++point) names[point] = -(point + 1);
  for (std::int32_t i = 0; i < merges; ++i) {
    const auto [weight, child] = children[i];
    const std::int32_t parent = parents[child].second;
    tree.merge[i] = names[sets.find(child)];
    tree.merge[std::int64_t{merges} + i] = names[sets.find(parent)];
    tree.height[i] = weight;
    sets.unite(child, parent);
    names[sets.find(child)] = i + 1;
  }
  write_leaf_order(tree);
}

}  // namespace gpustats
