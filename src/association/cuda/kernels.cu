#include <cstddef>
#include <cstdint>

#include "association/cuda/kernels.h"
#include "association/statistics.h"
#include "base/numeric.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// One kernel for every measure of association, with a thread for each pair.

namespace gpustats::cuda {
namespace {

constexpr int kMostThreads = 128;
// What a block may have on every card.
constexpr std::int64_t kMostSharedBytes = 48 * kKiB;

struct Block {
  int threads;
  std::size_t shared_bytes;  // 0 if the scratch does not fit there
};

template <class M>
Block block_for(const Design& design) {
  const std::int64_t bytes = M::scratch_cells(design) * kBytes<typename M::Cell>;
  for (int threads = kMostThreads; threads >= kWarp; threads /= 2) {
    if (threads * bytes <= kMostSharedBytes) return {threads, static_cast<size_t>(threads * bytes)};
  }
  return {kMostThreads, 0};
}

template <class M>
__global__ void __launch_bounds__(kMostThreads)
    measure_kernel(const MeasureTile tile, bool first, bool in_shared, std::int64_t cycles) {
  extern __shared__ double shared_scratch[];
  const auto worker = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (worker >= tile.workers) return;
  auto* own = reinterpret_cast<typename M::Cell*>(shared_scratch) + thread_in_block();
  const std::int64_t deadline = clock64() + cycles;
  const int done =
      work_on<M>(tile, worker, first, {in_shared ? own : nullptr, static_cast<int>(blockDim.x)},
                 [&] { return clock64() > deadline; });
  atomicAdd(tile.slots_done, static_cast<std::uint32_t>(done));
}

__global__ void bound_kernel(double* values, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count && is_near_one(values[i])) values[i] = within_one(values[i]);
}

}  // namespace

void launch_bound(double* values, std::int64_t count, cudaStream_t stream) {
  constexpr int kThreads = 512;
  bound_kernel<<<static_cast<unsigned>(ceil_div(count, kThreads)), kThreads, 0, stream>>>(values,
                                                                                          count);
  check(cudaGetLastError(), "bound correlations");
}

int workers_per_multiprocessor(Measure measure, const Design& design) {
  return with_measure(measure, [&](auto kind) {
    using M = typename decltype(kind)::Type;
    const Block block = block_for<M>(design);
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
              &blocks, reinterpret_cast<const void*>(measure_kernel<M>), block.threads,
              block.shared_bytes),
          "query the GPU");
    return blocks * block.threads;
  });
}

void launch_measure(const MeasureTile& tile, bool first, std::int64_t cycles, cudaStream_t stream) {
  with_measure(tile.measure, [&](auto kind) {
    using M = typename decltype(kind)::Type;
    const Block block = block_for<M>(tile.design);
    const auto blocks = static_cast<unsigned>(ceil_div(tile.workers, block.threads));
    measure_kernel<M><<<blocks, block.threads, block.shared_bytes, stream>>>(
        tile, first, block.shared_bytes > 0, cycles);
  });
  check(cudaGetLastError(), "measure pairs");
}

}  // namespace gpustats::cuda
