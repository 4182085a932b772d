#include <cstdint>

#include "core/arithmetic.h"
#include "cuda/check.h"
#include "cuda/kernels.h"

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;

// Pieces and tiles have far fewer than 2^32 values.
template <class From, class To>
__global__ void widen(const From* __restrict__ from, To* __restrict__ to, unsigned count,
                      unsigned line_length, std::int64_t stride) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i < count) to[i / line_length * stride + i % line_length] = to_real<To>(from[i]);
}

template <class From, class To>
void launch(const Operand& from, const Operand& to, cudaStream_t stream) {
  const auto count = static_cast<unsigned>(from.rows * from.columns);
  const auto blocks = static_cast<unsigned>(ceil_div(count, kThreads));
  widen<<<blocks, kThreads, 0, stream>>>(static_cast<const From*>(from.data),
                                         static_cast<To*>(const_cast<void*>(to.data)), count,
                                         static_cast<unsigned>(to.line_length()), to.stride);
  check(cudaGetLastError(), "convert values on the GPU");
}

}  // namespace

void launch_widen(const Operand& from, const Operand& to, cudaStream_t stream) {
  if (from.element == Element::float32) {
    launch<float, double>(from, to, stream);
  } else if (to.element == Element::float32) {
    launch<std::int32_t, float>(from, to, stream);
  } else {
    launch<std::int32_t, double>(from, to, stream);
  }
}

void check_kernels_load() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, widen<std::int32_t, double>), "load the GPU code");
}

}  // namespace gpustats::cuda
