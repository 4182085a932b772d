#include <algorithm>
#include <cstdint>
#include <variant>

#include "linalg/cuda/elementwise.h"
#include "runtime/cuda/check.h"

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;
// The slowest task, a norm, then takes about 0.1 s at 1/64 double rate.
constexpr std::int64_t kLaunchThreads = 4 * kMiB;

template <class Functor>
__global__ void each_element(const Functor functor, std::int64_t first, std::int64_t end) {
  const std::int64_t i = first + std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < end) functor(i);
}

struct Launcher {
  std::int64_t count;
  cudaStream_t stream;

  template <class Functor>
  void operator()(const Functor& functor) const {
    for (std::int64_t first = 0; first < count; first += kLaunchThreads) {
      const std::int64_t end = std::min(first + kLaunchThreads, count);
      const auto blocks = static_cast<unsigned>(ceil_div(end - first, kThreads));
      each_element<<<blocks, kThreads, 0, stream>>>(functor, first, end);
      check(cudaGetLastError(), "compute on the GPU");
    }
  }
};

}  // namespace

void launch_elementwise(const ElementFunctor& functor, std::int64_t count, cudaStream_t stream) {
  std::visit(Launcher{count, stream}, functor);
}

}  // namespace gpustats::cuda
