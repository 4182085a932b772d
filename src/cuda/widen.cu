#include <cstdint>

#include "core/arithmetic.h"
#include "cuda/check.h"
#include "cuda/kernels.h"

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
                      unsigned line_length, std::int64_t stride) {
  constexpr unsigned kValues = Word<From>::kValues;
  const unsigned first = (blockIdx.x * kThreads + threadIdx.x) * kValues;
  if (first >= count) return;
  const Word<From> word = from[first / kValues];
#pragma unroll
  for (unsigned k = 0; k < kValues; ++k) {
    const unsigned i = first + k;
    if (i < count) to[i / line_length * stride + i % line_length] = to_real<To>(word.values[k]);
  }
}

template <class From, class To>
void launch(const Operand& from, const Operand& to, cudaStream_t stream) {
  const auto count = static_cast<unsigned>(from.rows * from.columns);
  const auto blocks =
      static_cast<unsigned>(ceil_div(ceil_div(count, Word<From>::kValues), kThreads));
  widen<<<blocks, kThreads, 0, stream>>>(static_cast<const Word<From>*>(from.data),
                                         static_cast<To*>(const_cast<void*>(to.data)), count,
                                         static_cast<unsigned>(to.line_length()), to.stride);
  check(cudaGetLastError(), "convert values on the GPU");
}

template <class From>
void launch_from(const Operand& from, const Operand& to, cudaStream_t stream) {
  if (to.element == Element::float32) {
    launch<From, float>(from, to, stream);
  } else {
    launch<From, double>(from, to, stream);
  }
}

}  // namespace

void launch_widen(const Operand& from, const Operand& to, cudaStream_t stream) {
  if (from.element == Element::uint8) {
    launch_from<std::uint8_t>(from, to, stream);
  } else if (from.element == Element::int32) {
    launch_from<std::int32_t>(from, to, stream);
  } else {
    launch<float, double>(from, to, stream);
  }
}

void check_kernels_load() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, widen<std::int32_t, double>), "load the GPU code");
}

}  // namespace gpustats::cuda
