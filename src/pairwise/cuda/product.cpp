#include "pairwise/cuda/product.h"

#include "base/stopwatch.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/copies.h"

namespace gpustats::cuda {
namespace {

MatrixView values_of(const Launch& launch, const void* data, DType dtype) {
  const TileShape shape = launch.shape;
  return {data,  shape.rows,       shape.columns,      shape.rows,
          dtype, Order::by_column, MemorySpace::device};
}

// Doubles accumulate in the tile itself. Floats accumulate in the partials, and are widened by the
// last launch.
void launch_product(const Blas& blas, const Launch& launch, std::int64_t summed_terms) {
  const bool single = launch.left.dtype == DType::float32;
  const Chunks inner_chunks(launch.left.columns, summed_terms);
  for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
    blas.multiply(launch.left.block({0, launch.left.rows}, inner_chunks.at(i)),
                  launch.right.block({0, launch.right.rows}, inner_chunks.at(i)),
                  i > 0 || !launch.first, single ? launch.partials : launch.values);
  }
  if (single && launch.last) {
    launch_widen(values_of(launch, launch.partials, DType::float32),
                 values_of(launch, launch.values, DType::float64), launch.stream);
  }
}

}  // namespace

TileKernel product_kernel(DeviceContext& context, DType arithmetic, std::int64_t summed_terms) {
  const auto launch = [&blas = context.library<Blas>(), summed_terms](const Launch& part) {
    launch_product(blas, part, summed_terms);
  };
  return {launch, 1, arithmetic == DType::float32 ? kBytes<float> : 0, kProductStripColumns};
}

RunStats run(const ProductJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const Stopwatch stopwatch;
  const TileKernel kernel =
      product_kernel(context, job.problem.arithmetic, job.problem.inner_dim());
  RunStats stats{stopwatch.seconds()};
  stats.add(run_pipeline(context, job.problem, kernel, sink, call));
  return stats;
}

}  // namespace gpustats::cuda
