#include <cstddef>
#include <cstdint>

#include "association/cuda/kernels.h"
#include "association/statistics.h"
#include "base/numeric.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// One kernel template for all the pair statistics, in which a thread computes a pair at a time.

namespace gpustats::cuda {
namespace {

constexpr int kMaxThreads = 128;
// The shared memory that a block may have on every GPU.
constexpr std::int64_t kMaxSharedBytes = 48 * kKiB;

struct Block {
  int threads;
  std::size_t shared_bytes;  // 0 if the scratch does not fit in shared memory
};

template <class Stat>
Block block_for(const StatParams& params) {
  const std::int64_t bytes = Stat::scratch_size(params) * kBytes<typename Stat::Scratch>;
  for (int threads = kMaxThreads; threads >= kWarp; threads /= 2) {
    if (threads * bytes <= kMaxSharedBytes) return {threads, static_cast<size_t>(threads * bytes)};
  }
  return {kMaxThreads, 0};
}

template <class Stat>
__global__ void __launch_bounds__(kMaxThreads)
    statistic_kernel(const StatisticTile tile, bool first, bool in_shared, std::int64_t cycles) {
  extern __shared__ double shared_scratch[];
  const auto thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (thread >= tile.threads) return;
  auto* own = reinterpret_cast<typename Stat::Scratch*>(shared_scratch) + thread_in_block();
  const std::int64_t deadline = clock64() + cycles;
  const int done = run_thread<Stat>(tile, thread, first,
                                    {in_shared ? own : nullptr, static_cast<int>(blockDim.x)},
                                    [&] { return clock64() > deadline; });
  atomicAdd(tile.slots_done, static_cast<std::uint32_t>(done));
}

}  // namespace

GPUSTATS_KERNEL(ClampCorrelations);
GPUSTATS_KERNEL(CompactPairs);

int threads_per_multiprocessor(PairStatistic statistic, const StatParams& params) {
  return with_statistic(statistic, [&](auto kind) {
    using Stat = typename decltype(kind)::Type;
    const Block block = block_for<Stat>(params);
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
              &blocks, reinterpret_cast<const void*>(statistic_kernel<Stat>), block.threads,
              block.shared_bytes),
          "query the GPU");
    return blocks * block.threads;
  });
}

void launch_statistic(const StatisticTile& tile, bool first, std::int64_t cycles,
                      cudaStream_t stream) {
  with_statistic(tile.statistic, [&](auto kind) {
    using Stat = typename decltype(kind)::Type;
    const Block block = block_for<Stat>(tile.params);
    const auto blocks = static_cast<unsigned>(ceil_div(tile.threads, block.threads));
    statistic_kernel<Stat><<<blocks, block.threads, block.shared_bytes, stream>>>(
        tile, first, block.shared_bytes > 0, cycles);
  });
  check(cudaGetLastError(), "measure pairs");
}

}  // namespace gpustats::cuda
