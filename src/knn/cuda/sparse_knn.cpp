// Runs a SparseNeighbourJob on the GPU: a sparse product, whose tiles go to find_top_k().

#include "knn/cuda/kernels.h"
#include "knn/cuda/knn.h"
#include "pairwise/cuda/sparse_product.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {

RunStats run(const SparseNeighbourJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call) {
  const PairwiseProblem problem = job.products();
  const std::int64_t rows = problem.left.rows + problem.right.rows;
  if (rows * kBytes<double> < context.available_bytes(call.resources) / 4) {
    DeviceArena arena(context, call.resources);
    auto* reference_norms = arena.allocate<double>(rows);
    double* query_norms = reference_norms + problem.left.rows;
    const double terms = job.terms_per_pair * static_cast<double>(problem.shape().size());
    const SparseProductKernel products(context, problem, terms, call);
    if (products.fits()) {
      TaskGroup tasks(call);
      Uploader uploader(context, tasks);
      const auto norms_of = [](const MatrixView& x) {
        return host_matrix(x.sparse->norms + x.first_row, x.rows, 1);
      };
      uploader.copy(norms_of(problem.left), reference_norms);
      uploader.copy(norms_of(problem.right), query_norms);

      TileKernel kernel = products.kernel();
      kernel.max_elements = 4 * kMaxTileElements;
      kernel.launch = [&, multiply = kernel.launch](const Launch& part) {
        multiply(part);
        for_each_index(
            CosineFromProducts{part.values, static_cast<std::uint32_t>(part.shape.rows),
                               reference_norms + part.left.first_row,
                               query_norms + part.right.first_row, job.search.distances.missing},
            part.shape.size(), part.stream);
      };
      return products.with_setup(
          find_top_k(context, job.search.top_k(), products.problem(), kernel, sink, call));
    }
  }
  return run(job.search, context, sink, call);
}

}  // namespace gpustats::cuda
