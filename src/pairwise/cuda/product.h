#pragma once

#include <cstdint>

#include "pairwise/cuda/tile_kernel.h"
#include "pairwise/job.h"

// Matrix products through cuBLAS.
namespace gpustats::cuda {

// cuBLAS needs wider tiles than our own kernel to reach its speed.
constexpr std::int64_t kProductStripColumns = 256;

// The TileKernel for left %*% t(right), for which it loads cuBLAS. Each GEMM spans at most
// `summed_terms` of the inner dimension.
TileKernel product_kernel(DeviceContext& context, DType arithmetic, std::int64_t summed_terms);

RunStats run(const ProductJob& job, DeviceContext& context, Sink& sink, const CallContext& call);

}  // namespace gpustats::cuda
