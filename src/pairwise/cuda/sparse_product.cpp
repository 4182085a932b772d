#include "pairwise/cuda/sparse_product.h"

#include <vector>

#include "base/stopwatch.h"
#include "matrix/compress.h"
#include "matrix/cuda/upload_sparse.h"
#include "pairwise/cuda/pipeline.h"
#include "pairwise/cuda/product.h"

namespace gpustats::cuda {

SparseProductKernel::SparseProductKernel(DeviceContext& context, const PairwiseProblem& operands,
                                         double terms, const CallContext& call)
    : arena_(context, call.resources),
      layout_(operands.layout),
      terms_per_element_(terms / static_cast<double>(operands.shape().size())) {
  const Stopwatch stopwatch;
  TaskGroup tasks(call);
  const std::vector<std::int64_t> left = column_starts(operands.left, tasks);
  const std::vector<std::int64_t> right = column_starts(operands.right.transposed(), tasks);
  const std::int64_t bytes = (left.back() + right.back()) *
                             (kBytes<double> + kBytes<std::int32_t>)+static_cast<std::int64_t>(
                                 left.size() + right.size()) *
                             kBytes<std::int32_t>;
  if (std::max(left.back(), right.back()) > INT32_MAX ||
      bytes + 2 * kMinDeviceBytes > context.available_bytes(call.resources) / 4 * 3) {
    return;
  }
  Uploader uploader(context, tasks);
  const auto upload = [&](const MatrixView& x, const std::vector<std::int64_t>& starts,
                          Order order) {
    const SparseArrays to{arena_.allocate<std::int32_t>(x.columns + 1),
                          arena_.allocate<std::int32_t>(starts.back() + 1),
                          arena_.allocate<double>(starts.back() + 1)};
    upload_columns(x, starts, to, uploader, tasks);
    return SparseMatrix{to.starts,
                        to.indices,
                        to.values,
                        static_cast<std::int32_t>(x.columns),
                        static_cast<std::int32_t>(x.rows),
                        order};
  };
  left_ = upload(operands.left, left, Order::by_column);
  right_ = upload(operands.right.transposed(), right, Order::by_row);
  seconds_ = stopwatch.seconds();
}

PairwiseProblem SparseProductKernel::problem() const {
  return {sparse_view(left_, MemorySpace::device).some_columns({0, 1}),
          sparse_view(right_, MemorySpace::device).some_columns({0, 1}), layout_, DType::float64};
}

TileKernel SparseProductKernel::kernel() const {
  // A term is limited by memory, and takes as long as about this many instructions.
  constexpr double kTermCost = 30;
  const auto launch = [this](const Launch& part) {
    launch_sparse_product(left_, {part.left.first_row, part.shape.rows}, right_,
                          {part.right.first_row, part.shape.columns}, part.values, part.stream);
  };
  return {launch, kTermCost * (terms_per_element_ + 1), 0, kProductStripColumns};
}

RunStats run(const SparseProductJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call) {
  const SparseProductKernel sparse(context, job.problem, job.terms, call);
  if (!sparse.fits()) return run(ProductJob{job.problem}, context, sink, call);
  return sparse.with_setup(run_pipeline(context, sparse.problem(), sparse.kernel(), sink, call));
}

}  // namespace gpustats::cuda
