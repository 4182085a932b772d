#pragma once

#include <cstdint>

#include "hclust/hclust.h"
#include "runtime/output.h"

// HDBSCAN's condensed tree and its flat clusters, by the rules of the dbscan package.
//
// The hierarchy is read from its top. Node 0 is all the points. A merge of two parts that both have
// `min_size` points splits a node in two, which take the next numbers. At any other merge, the
// points that are merged singly leave their node, at that height or at the node's split if that
// is higher. Parts at distance 0 are never split.
namespace gpustats {

struct CondensingRules {
  std::int32_t min_size;
  double selection_height;  // no split below this height gives clusters
};

// Arrays with room for a node for each point.
struct CondensedNodes {
  OutputView<std::int32_t> first_child;  // the second is the next node; 0 for a leaf
  OutputView<std::int32_t> split_size;   // the points of both children
  OutputView<double> birth;              // the height of its parent's split
  OutputView<double> death;              // that of its own, or of its last merge of two points
  // The sum over its points of 1 / (the height at which they leave it) - 1 / birth.
  OutputView<double> stability;
  OutputView<double> score;  // the larger of that and the sum of its children's scores
  // The node that is selected as a cluster, among itself and its ancestors, or 0 if none is.
  OutputView<std::int32_t> cluster;
};

struct CondensedPoints {
  OutputView<std::int32_t> leaving_order;  // the points, counted from 1, from the top down
  OutputView<std::int32_t> node;           // which each point leaves
  OutputView<double> height;               // at which it does
  // GLOSH: 1 - (the least death among the leaves under its node) / height.
  OutputView<double> outlier_score;
};

// `merge_nodes` gets the node of each merge. Returns the number of nodes.
std::int32_t condense(const Tree& tree, const CondensingRules& rules, const CondensedNodes& nodes,
                      const CondensedPoints& points, OutputView<std::int32_t> merge_nodes);

}  // namespace gpustats
