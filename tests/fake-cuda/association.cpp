// The kernel of pair statistics, as a loop over its threads. Each runs out of time after a few
// slices. Every second one gets scratch that is lost between launches, as shared memory is.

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
