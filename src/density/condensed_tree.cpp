#include "density/condensed_tree.h"

#include <algorithm>
#include <array>
#include <vector>

namespace gpustats {
namespace {

class Condenser {
 public:
  Condenser(const Tree& tree, const CondensingRules& rules, const CondensedNodes& nodes,
            const CondensedPoints& points)
      : tree_(tree), rules_(rules), nodes_(nodes), points_(points), merges_(tree.height.size) {}

  [[nodiscard]] std::int32_t node_count() const { return node_count_; }

  void descend(OutputView<std::int32_t> merge_nodes) {
    std::vector<std::int32_t> sizes(merges_);
    const auto size_of = [&](std::int32_t part) { return part < 0 ? 1 : sizes[part - 1]; };
    for (std::int64_t i = 0; i < merges_; ++i)
      sizes[i] = size_of(parts(i)[0]) + size_of(parts(i)[1]);

    merge_nodes[merges_ - 1] = add_node(tree_.height[merges_ - 1], 0);
    for (std::int64_t i = merges_ - 1; i >= 0; --i) {
      const std::int32_t node = merge_nodes[i];
      const double height = tree_.height[i];
      const auto [left, right] = parts(i);
      if (std::min(size_of(left), size_of(right)) >= rules_.min_size && height > 0) {
        nodes_.death[node] = height;
        nodes_.split_size[node] = sizes[i];
        nodes_.first_child[node] = merge_nodes[left - 1] = add_node(height, tree_.height[left - 1]);
        merge_nodes[right - 1] = add_node(height, tree_.height[right - 1]);
        continue;
      }
      if (left < 0 && right < 0 && is_leaf(node))
        nodes_.death[node] = std::min(nodes_.death[node], height);
      for (const std::int32_t part : {left, right}) {
        if (part < 0) {
          leave(-part - 1, node, is_leaf(node) ? height : nodes_.death[node]);
        } else {
          merge_nodes[part - 1] = node;
        }
      }
    }
  }

  // A child has a higher number than its parent.
  void select_clusters() const {
    std::vector<bool> beats_children(node_count_, true);
    for (std::int32_t node = node_count_ - 1; node >= 0; --node) {
      if (!is_leaf(node)) {
        const double size = nodes_.split_size[node];
        nodes_.stability[node] += size / nodes_.death[node] - size / nodes_.birth[node];
      }
      const std::int32_t child = nodes_.first_child[node];
      const double of_children = is_leaf(node) ? 0 : nodes_.score[child] + nodes_.score[child + 1];
      nodes_.score[node] = std::max(nodes_.stability[node], of_children);
      beats_children[node] =
          nodes_.stability[node] >= of_children || nodes_.death[node] < rules_.selection_height;
    }
    nodes_.cluster[0] = 0;
    for (std::int32_t node = 0; node < node_count_; ++node) {
      const std::int32_t above = nodes_.cluster[node];
      for (std::int32_t side = 0; side < 2 && !is_leaf(node); ++side) {
        const std::int32_t child = nodes_.first_child[node] + side;
        nodes_.cluster[child] = above == 0 && beats_children[child] ? child : above;
      }
    }
  }

  void score_outliers() const {
    std::vector<double> least_death(node_count_);
    for (std::int32_t node = node_count_ - 1; node >= 0; --node) {
      const std::int32_t child = nodes_.first_child[node];
      least_death[node] =
          is_leaf(node) ? nodes_.death[node] : std::min(least_death[child], least_death[child + 1]);
    }
    for (std::int64_t point = 0; point <= merges_; ++point) {
      const double height = points_.height[point];
      points_.outlier_score[point] =
          height == 0 ? 0 : 1 - least_death[points_.node[point]] / height;
    }
  }

 private:
  [[nodiscard]] std::array<std::int32_t, 2> parts(std::int64_t merge) const {
    return {tree_.merge[merge], tree_.merge[merges_ + merge]};
  }
  [[nodiscard]] bool is_leaf(std::int32_t node) const { return nodes_.first_child[node] == 0; }

  std::int32_t add_node(double birth, double death) {
    const std::int32_t node = node_count_++;
    nodes_.first_child[node] = nodes_.split_size[node] = 0;
    nodes_.birth[node] = birth;
    nodes_.death[node] = death;
    nodes_.stability[node] = 0;
    return node;
  }

  void leave(std::int32_t point, std::int32_t node, double height) {
    points_.leaving_order[left_++] = point + 1;
    points_.node[point] = node;
    points_.height[point] = height;
    // The test keeps out Inf - Inf, if all the points are equal.
    if (height < nodes_.birth[node]) nodes_.stability[node] += 1 / height - 1 / nodes_.birth[node];
  }

  const Tree& tree_;
  const CondensingRules& rules_;
  const CondensedNodes& nodes_;
  const CondensedPoints& points_;
  std::int64_t merges_;
  std::int32_t node_count_ = 0;
  std::int64_t left_ = 0;  // the points that have left
};

}  // namespace

std::int32_t condense(const Tree& tree, const CondensingRules& rules, const CondensedNodes& nodes,
                      const CondensedPoints& points, OutputView<std::int32_t> merge_nodes) {
  Condenser condenser(tree, rules, nodes, points);
  condenser.descend(merge_nodes);
  condenser.select_clusters();
  condenser.score_outliers();
  return condenser.node_count();
}

}  // namespace gpustats
