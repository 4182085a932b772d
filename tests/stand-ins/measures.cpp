// The kernel that measures pairs, as a loop over its workers. Their time runs out after a few legs,
// and every other one has scratch that does not outlast a launch, as shared memory does not.

#include <cstdint>
#include <vector>

#include "association/cuda/kernels.h"
#include "association/statistics.h"

namespace gpustats::cuda {

void launch_bound(double* values, std::int64_t count, cudaStream_t /*stream*/) {
  for (std::int64_t i = 0; i < count; ++i) values[i] = within_one(values[i]);
}

int workers_per_multiprocessor(Measure /*measure*/, const Design& /*design*/) { return 37; }

void launch_measure(const MeasureTile& tile, bool first, std::int64_t /*cycles*/,
                    cudaStream_t /*stream*/) {
  with_measure(tile.measure, [&](auto kind) {
    using M = typename decltype(kind)::Type;
    for (int worker = 0; worker < tile.workers; ++worker) {
      std::vector<typename M::Cell> shared(M::scratch_cells(tile.design), 99);
      int legs = 0;
      *tile.slots_done +=
          work_on<M>(tile, worker, first, {worker % 2 == 0 ? shared.data() : nullptr, 1},
                     [&] { return ++legs > worker % 7; });
    }
  });
}

}  // namespace gpustats::cuda
