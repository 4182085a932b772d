#include "association/cuda/associations.h"

#include <algorithm>
#include <cstdint>

#include "association/cuda/kernels.h"
#include "association/statistics.h"
#include "base/stopwatch.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// A product adds up this many terms at a time, so that rounding errors stay small in long columns.
constexpr std::int64_t kSummedTerms = 2048;

}  // namespace

StatisticKernel::StatisticKernel(DeviceContext& context, const AssociationJob& job,
                                 const CallContext& call)
    : context_(context), job_(job), arena_(context, call.resources) {
  const Stopwatch stopwatch;
  if (job.statistic == PairStatistic::inner_product) {
    kernel_ = product_kernel(context, job.problem.arithmetic, kSummedTerms);
  } else {
    prepare_statistic(call);
  }
  seconds_ = stopwatch.seconds();
}

void StatisticKernel::prepare_statistic(const CallContext& call) {
  StatParams& params = job_.params;
  with_statistic(job_.statistic, [&](auto kind) {
    using Stat = typename decltype(kind)::Type;
    if (Stat::kNeedsProduct) product_ = product_kernel(context_, DType::float64, kSummedTerms);
    kernel_.thread_scratch.bytes = thread_bytes<Stat>(params);
  });
  kernel_.thread_scratch.max_threads =
      std::int64_t{context_.multiprocessors()} * threads_per_multiprocessor(job_.statistic, params);
  kernel_.custom_loop = [this](const Tile& tile, const Launch& launch, std::int64_t threads,
                               LaunchQueue& queue) {
    if (product_.launch) multiply(launch, queue);
    run_until_done(tile, launch, threads, queue);
  };
  if (job_.statistic != PairStatistic::partial) return;
  params.basis = upload(params.basis, params.terms, call);
  params.covariates = upload(params.covariates, params.covariate_count, call);
}

const double* StatisticKernel::upload(const double* columns, std::int64_t count,
                                      const CallContext& call) {
  const std::int64_t size = count * job_.params.observations;
  if (context_.available_bytes(call.resources) < size * kBytes<double>) {
    throw Error(Failure::memory, kRowsDoNotFit);
  }
  TaskGroup tasks(call);
  auto* copy = arena_.allocate<double>(size);
  Uploader(context_, tasks).copy(host_matrix(columns, size, 1), copy);
  return copy;
}

// Computes the inner products from which the statistic starts, a chunk of the observations to a
// launch.
void StatisticKernel::multiply(const Launch& launch, LaunchQueue& queue) const {
  const double terms = context_.instruction_rate(DType::float64) * kLaunchSeconds /
                       static_cast<double>(launch.shape.size());
  const Chunks inner_chunks(job_.params.observations,
                            static_cast<std::int64_t>(std::clamp<double>(terms, 1, kSummedTerms)));
  for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
    Launch chunk = launch;
    chunk.left = launch.left.block({0, launch.left.rows}, inner_chunks.at(i));
    chunk.right = launch.right.block({0, launch.right.rows}, inner_chunks.at(i));
    chunk.first = i == 0;
    queue.submit(0, [&] { product_.launch(chunk); });
  }
}

// Launches the statistic's kernel until every slot of the tile is done. `launch.partials` is laid
// out as ThreadScratch, in runtime/tile_plan.h, describes.
void StatisticKernel::run_until_done(const Tile& tile, const Launch& launch, std::int64_t threads,
                                     LaunchQueue& queue) const {
  const std::int64_t size = launch.left.columns;
  auto* interleaved = static_cast<double*>(launch.partials) + 1;
  const bool symmetric = job_.problem.layout == Layout::symmetric;
  StatisticTile args{job_.params,
                     job_.statistic,
                     static_cast<std::int32_t>(tile.shape.rows),
                     static_cast<std::int32_t>(tile.shape.columns),
                     symmetric ? tile.first_row - tile.first_column : tile.shape.columns,
                     interleaved,
                     static_cast<const double*>(launch.right.data),
                     size,
                     launch.values,
                     0,
                     interleaved + launch.left.rows * size,
                     static_cast<std::uint32_t*>(launch.partials)};
  const auto slots = static_cast<std::uint32_t>(args.slots());
  args.threads = static_cast<std::int32_t>(std::min<std::int64_t>(threads, slots));
  const auto cycles = static_cast<std::int64_t>(kLaunchSeconds * context_.clock_hertz());
  const double work_per_slot = static_cast<double>(tile.shape.size() * size) / slots;

  bool first = true;
  for (std::uint32_t done = 0; done < slots; first = false) {
    queue.submit(0, [&] {
      if (first) {
        clear_counter(context_, args.slots_done);
        launch_transpose(launch.left.transposed(), interleaved, launch.stream);
      }
      launch_statistic(args, first, cycles, launch.stream);
    });
    queue.drain();
    const std::uint32_t before = done;
    read_back(context_, args.slots_done, 1, &done);
    queue.checkpoint((done - before) * work_per_slot);
  }
}

RunStats run(const AssociationJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call) {
  const StatisticKernel statistic_kernel(context, job, call);
  TileKernel kernel = statistic_kernel.kernel();
  if (job.statistic == PairStatistic::inner_product) {
    kernel.launch = [&](const Launch& launch) {
      statistic_kernel.kernel().launch(launch);
      if (launch.last) {
        for_each_index(ClampCorrelations{launch.values}, launch.shape.size(), launch.stream,
                       "bound correlations");
      }
    };
  }
  return statistic_kernel.with_setup(run_pipeline(context, job.problem, kernel, sink, call));
}

}  // namespace gpustats::cuda
