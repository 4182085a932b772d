#pragma once

#include "hclust/hclust.h"
#include "r_views.h"

namespace gpustats::r {

// The outputs in a list from new_tree() in R/cluster-hclust.R.
inline Tree tree_of(const Rcpp::List& tree, std::int64_t points) {
  require_input(points >= 2, "two points or more");
  return {output_of<std::int32_t>(tree["merge"], 2 * (points - 1)),
          output_of<double>(tree["height"], points - 1),
          output_of<std::int32_t>(tree["order"], points)};
}

}  // namespace gpustats::r
