#include <cstdint>

#include "base/numeric.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// The kernels that only move values.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;

// What a thread reads at once. Narrower reads of host memory would waste the link.
template <class From>
struct alignas(4) Word {
  static constexpr unsigned kValues = 4 / sizeof(From);
  From values[kValues];
};

// Pieces and tiles have far fewer than 2^32 values.
template <class From, class To>
__global__ void widen(const Word<From>* __restrict__ from, To* __restrict__ to, unsigned count,
                      unsigned minor_size, std::int64_t stride) {
  constexpr unsigned kValues = Word<From>::kValues;
  const unsigned first = (blockIdx.x * kThreads + threadIdx.x) * kValues;
  if (first >= count) return;
  const Word<From> word = from[first / kValues];
#pragma unroll
  for (unsigned k = 0; k < kValues; ++k) {
    const unsigned i = first + k;
    if (i < count) to[i / minor_size * stride + i % minor_size] = to_real<To>(word.values[k]);
  }
}

template <class From, class To>
void launch(const MatrixView& from, const MatrixView& to, cudaStream_t stream) {
  const auto count = static_cast<unsigned>(from.rows * from.columns);
  const auto blocks =
      static_cast<unsigned>(ceil_div(ceil_div(count, Word<From>::kValues), kThreads));
  widen<<<blocks, kThreads, 0, stream>>>(static_cast<const Word<From>*>(from.data),
                                         static_cast<To*>(const_cast<void*>(to.data)), count,
                                         static_cast<unsigned>(to.minor_size()), to.stride);
  check(cudaGetLastError(), "convert values on the GPU");
}

template <class From>
void launch_from(const MatrixView& from, const MatrixView& to, cudaStream_t stream) {
  if (to.dtype == DType::float32) {
    launch<From, float>(from, to, stream);
  } else {
    launch<From, double>(from, to, stream);
  }
}

// With `lower_only`, `to` may be `from`: no cell that is used is also written.
__global__ void transpose(const MatrixView from, double* to, bool lower_only) {
  __shared__ double square[kWarp][kWarp + 1];
  const std::int64_t across = ceil_div(from.columns, kWarp);
  const std::int64_t row = blockIdx.x / across * kWarp;
  const std::int64_t column = blockIdx.x % across * kWarp;
  if (lower_only && row < column) return;
  for (int k = warp(); k < kWarp; k += kThreads / kWarp) {
    if (row + lane() >= from.rows || column + k >= from.columns) continue;
    square[k][lane()] =
        static_cast<const double*>(from.data)[(column + k) * from.rows + row + lane()];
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

void launch_widen(const MatrixView& from, const MatrixView& to, cudaStream_t stream) {
  if (from.dtype == DType::uint8) {
    launch_from<std::uint8_t>(from, to, stream);
  } else if (from.dtype == DType::int32) {
    launch_from<std::int32_t>(from, to, stream);
  } else {
    launch<float, double>(from, to, stream);
  }
}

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
  check(cudaFuncGetAttributes(&attributes, widen<std::int32_t, double>), "load the GPU code");
}

}  // namespace gpustats::cuda
