#include <algorithm>

#include "association/cuda/associations.h"
#include "network/cuda/kernels.h"
#include "network/cuda/network.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// For sizing tiles: the instructions of pow(), which a power that is not whole takes.
constexpr double kInstructionsPerPower = 100;

}  // namespace

RunStats run(const ConnectivityJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const StatisticKernel statistic(context, job.correlations, call);
  TaskGroup tasks(call);
  DeviceArena arena(context, call.resources);
  const double* powers = Uploader(context, tasks).copy_array(job.powers, job.power_count, arena);
  auto* sums = arena.allocate_or_throw<double>(job.sums.size);

  TileKernel kernel = statistic.kernel();
  const double affordable = context.instruction_rate(DType::float64) * kLaunchSeconds /
                            (kInstructionsPerPower * job.power_count);
  kernel.max_elements = std::min(kernel.max_elements, 1 + static_cast<std::int64_t>(affordable));
  const TileConsumer add = [&](const Tile& tile, const double* correlations) {
    for_each_index(AddConnectivities{tile, correlations, powers, job.power_count, job.type, sums},
                   tile.shape.rows * (job.power_count + 1), context.compute_stream());
  };
  const RunStats stats = run_pipeline(context, job.correlations.problem, kernel, add, call);
  read_back(context, sums, job.sums.size, job.sums.data);
  return statistic.with_setup(stats);
}

}  // namespace gpustats::cuda
