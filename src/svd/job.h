#pragma once

#include <cstdint>

#include "base/sparse.h"
#include "linalg/job.h"
#include "svd/standardise.h"

// The GPU's jobs for the truncated SVD of a sparse matrix. R/svd-*.R has the algorithm, and the
// CPU's counterparts of these, which are ordinary products.
namespace gpustats {

// Uploads a sparse matrix in CSC form, and standardises its entries there.
struct LoadSparseJob {
  static constexpr const char* kName = "load_sparse";
  static constexpr RunsOn kRunsOn = RunsOn::gpu;
  MatrixView from;
  SparseMatrix to;
  Standardisation rule;     // in device memory
  std::int64_t by_row = 0;  // whether the rule is for the rows, not the columns
};

// With A = S + u t(v), where S is a CSC matrix or its transpose, computes A %*% factor, or
// crossprod(A) if `factor` is empty. All are in device memory.
struct SparseOperatorJob {
  static constexpr const char* kName = "sparse_operator";
  static constexpr RunsOn kRunsOn = RunsOn::gpu;
  SparseMatrix matrix;  // with Order::by_row for the transpose
  const double* u;
  const double* v;
  Array factor;
  Array result;
  std::int64_t entries;
  // Whether to take the entries alone, which needs Order::by_row. Otherwise panels of A are
  // expanded for cuBLAS.
  std::int64_t gathers;
};
static_assert(has_abi_size<LoadSparseJob>(176) && has_abi_size<SparseOperatorJob>(152));

}  // namespace gpustats
