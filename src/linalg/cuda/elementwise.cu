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

template <class Task>
__global__ void each_cell(const Task task, std::int64_t first, std::int64_t end) {
  const std::int64_t i = first + std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < end) task(i);
}

struct Launcher {
  std::int64_t count;
  cudaStream_t stream;

  template <class Task>
  void operator()(const Task& task) const {
    for (std::int64_t first = 0; first < count; first += kLaunchThreads) {
      const std::int64_t end = std::min(first + kLaunchThreads, count);
      const auto blocks = static_cast<unsigned>(ceil_div(end - first, kThreads));
      each_cell<<<blocks, kThreads, 0, stream>>>(task, first, end);
      check(cudaGetLastError(), "compute on the GPU");
    }
  }
};

}  // namespace

void launch_cells(const CellTask& task, std::int64_t count, cudaStream_t stream) {
  std::visit(Launcher{count, stream}, task);
}

}  // namespace gpustats::cuda
