#include <cstdint>

#include "base/numeric.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/warp.h"

// The kernels that only move values.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;

// Each thread block transposes one square of kWarp rows and columns through shared memory. With
// `lower_only`, only the lower triangle is copied and `to` may be `from`: no element that is used
// is also written.
__global__ void transpose(const MatrixView from, double* to, bool lower_only) {
  __shared__ double square[kWarp][kWarp + 1];
  const std::int64_t across = ceil_div(from.columns, kWarp);
  const std::int64_t row = blockIdx.x / across * kWarp;
  const std::int64_t column = blockIdx.x % across * kWarp;
  if (lower_only && row < column) return;
  for (int k = warp(); k < kWarp; k += kThreads / kWarp) {
    if (row + lane() >= from.rows || column + k >= from.columns) continue;
    square[k][lane()] =
        static_cast<const double*>(from.data)[(column + k) * from.stride + row + lane()];
  }
  __syncthreads();
  for (int i = warp(); i < kWarp; i += kThreads / kWarp) {
    if (row + i >= from.rows || column + lane() >= (lower_only ? row + i : from.columns)) continue;
    to[(row + i) * from.columns + column + lane()] = square[lane()][i];
  }
}

void launch_squares(const MatrixView& from, double* to, bool lower_only, cudaStream_t stream) {
  const std::int64_t blocks = ceil_div(from.rows, kWarp) * ceil_div(from.columns, kWarp);
  transpose<<<static_cast<unsigned>(blocks), kThreads, 0, stream>>>(from, to, lower_only);
  check(cudaGetLastError(), "transpose on the GPU");
}

}  // namespace

GPUSTATS_KERNEL(Widen<std::uint8_t, float>);
GPUSTATS_KERNEL(Widen<std::uint8_t, double>);
GPUSTATS_KERNEL(Widen<std::int32_t, float>);
GPUSTATS_KERNEL(Widen<std::int32_t, double>);
GPUSTATS_KERNEL(Widen<float, double>);

void launch_transpose(const MatrixView& from, double* rows, cudaStream_t stream) {
  launch_squares(from, rows, false, stream);
}

void launch_mirror(double* values, std::int64_t order, cudaStream_t stream) {
  const MatrixView matrix{
      values, order, order, order, DType::float64, Order::by_column, MemorySpace::device};
  launch_squares(matrix, values, true, stream);
}

void check_kernels_load() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, transpose), "load the GPU code");
}

}  // namespace gpustats::cuda
