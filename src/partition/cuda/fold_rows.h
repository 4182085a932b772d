#pragma once

#include "distance/square_block.h"
#include "partition/job.h"
#include "runtime/cuda/device_context.h"

// Runs a FoldJob on the GPU.
namespace gpustats::cuda {

// Takes a block into the results, with an index for each of its rows and each output from
// `first_output` on. Neighbouring indices read neighbouring rows.
template <class Fold>
struct FoldBlock {
  Fold fold;
  SquareBlock block;
  std::int64_t points;
  std::int64_t first_output;
  double* results;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const std::int64_t row = index % block.rows.count;
    const auto output = static_cast<std::int32_t>(first_output + index / block.rows.count);
    double& result = results[output * points + block.rows.first + row];
    double so_far = block.columns.first == 0 ? fold.initial(output) : result;
    fold.for_each_step(output, block.columns, [&](std::int64_t j, auto step) {
      so_far = step(so_far, block.column(j)[row]);
    });
    result = so_far;
  }
};

// It is instantiated for the folds of partition/folds.h.
template <class Fold>
RunStats run(const FoldJob<Fold>& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
