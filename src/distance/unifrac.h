#pragma once

#include <cstdint>
#include <vector>

#include "distance/metric.h"
#include "runtime/call.h"
#include "runtime/output.h"

// Turns samples by taxa into samples by the branches of a tree, on the host. UniFrac distances are
// the Manhattan, Bray-Curtis or Jaccard distances between those rows.

namespace gpustats {

// A rooted tree whose nodes are numbered with children before parents. Branch k joins node k to its
// parent, and the root is node `branches`.
struct RootedTree {
  std::int64_t branches;
  const std::int32_t* parents;  // for each branch, with k < parents[k] <= branches
  const double* lengths;        // for each branch, finite and not negative
  const std::int32_t* tips;     // for each taxon, its node
};

// Writes a matrix in CSR form that has a row for each row of `counts`, which is in that form too,
// and a column for each branch of positive length. An element is the branch's length times the
// share of the sample that lies below it, or unless `weighted`, times whether any of it does.
// `allocator` gives `indices` and `values`.
//
// Returns each sample's status: `degenerate` if it is empty, and `invalid` if a count is negative
// or their total is not finite. Neither kind has entries.
std::vector<RowStatus> to_branches(const MatrixView& counts, const RootedTree& tree, bool weighted,
                                   OutputView<std::int32_t> starts,
                                   const OutputAllocator& allocator, const CallContext& call);

}  // namespace gpustats
