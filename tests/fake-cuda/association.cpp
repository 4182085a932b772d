// The kernel that measures pairs, as a loop over its workers. Their time runs out after a few legs,
// and every other one has scratch that does not outlast a launch, as shared memory does not.

#include <cstdint>
#include <vector>

#include "association/cuda/kernels.h"
#include "association/statistics.h"

namespace gpustats::cuda {

int threads_per_multiprocessor(PairStatistic /*statistic*/, const StatParams& /*params*/) {
  return 37;
}

void launch_statistic(const StatisticTile& tile, bool first, std::int64_t /*cycles*/,
                      cudaStream_t /*stream*/) {
  with_statistic(tile.statistic, [&](auto kind) {
    using Stat = typename decltype(kind)::Type;
    for (int thread = 0; thread < tile.threads; ++thread) {
      std::vector<typename Stat::Scratch> shared(Stat::scratch_size(tile.params), 99);
      int slices = 0;
      *tile.slots_done +=
          run_thread<Stat>(tile, thread, first, {thread % 2 == 0 ? shared.data() : nullptr, 1},
                           [&] { return ++slices > thread % 7; });
    }
  });
}

}  // namespace gpustats::cuda
