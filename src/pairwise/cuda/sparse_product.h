#pragma once

#include "base/sparse.h"
#include "pairwise/cuda/tile_kernel.h"
#include "pairwise/job.h"
#include "runtime/cuda/device_arena.h"

// Products of sparse operands that are compressed in device memory. cuSPARSE is not used, since it
// does not say in which order it adds, and cosine distances must equal those of dense rows.
namespace gpustats::cuda {

// Writes a tile of left %*% t(right), where `left` is in CSC form and `right` in CSR form. Each sum
// takes its terms in the order of the inner dimension, and none is fused.
void launch_sparse_product(const SparseMatrix& left, Range rows, const SparseMatrix& right,
                           Range columns, double* values, cudaStream_t stream);

// Uploads the operands of a sparse product, and gives what run_pipeline() needs to compute it.
class SparseProductKernel {
 public:
  // `terms` is as in SparseProductJob.
  SparseProductKernel(DeviceContext& context, const PairwiseProblem& operands, double terms,
                      const CallContext& call);

  // If the operands do not fit in the GPU's memory, nothing is uploaded, and only this may be used.
  [[nodiscard]] bool fits() const { return left_.starts != nullptr; }
  // A problem of the same shape, on the device. A launch spans the whole inner dimension, which is
  // therefore given as 1.
  [[nodiscard]] PairwiseProblem problem() const;
  [[nodiscard]] TileKernel kernel() const;
  [[nodiscard]] RunStats with_setup(RunStats stats) const {
    stats.upload += seconds_;
    return stats;
  }

 private:
  DeviceArena arena_;
  Layout layout_;
  double terms_per_element_;
  double seconds_ = 0;
  SparseMatrix left_{};
  SparseMatrix right_{};
};

RunStats run(const SparseProductJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call);

}  // namespace gpustats::cuda
