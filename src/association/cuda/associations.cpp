#include "association/cuda/associations.h"

#include <algorithm>
#include <cstdint>

#include "association/cuda/kernels.h"
#include "association/statistics.h"
#include "base/stopwatch.h"
#include "knn/cuda/kernels.h"
#include "knn/cuda/knn.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// A product adds up this many terms at a time, so that rounding errors stay small in long columns.
constexpr std::int64_t kSummedTerms = 2048;

void clear(const DeviceContext& context, std::uint32_t* counter) {
  check(cudaMemsetAsync(counter, 0, sizeof(*counter), context.compute_stream()),
        "compute on the GPU");
}

// A job's arithmetic, with what that keeps on the device.
class StatisticKernel {
 public:
  StatisticKernel(DeviceContext& context, const AssociationJob& job, const CallContext& call)
      : context_(context), job_(job), arena_(context, call.resources) {
    const Stopwatch stopwatch;
    if (job.statistic == PairStatistic::inner_product) {
      kernel_ = product_kernel(context, job.problem.arithmetic, kSummedTerms);
    } else {
      prepare_statistic(call);
    }
    seconds_ = stopwatch.seconds();
  }

  [[nodiscard]] const TileKernel& kernel() const { return kernel_; }
  [[nodiscard]] RunStats with_setup(RunStats stats) const {
    stats.setup += seconds_;
    return stats;
  }

 private:
  void prepare_statistic(const CallContext& call) {
    StatParams& params = job_.params;
    with_statistic(job_.statistic, [&](auto kind) {
      using Stat = typename decltype(kind)::Type;
      if (Stat::kNeedsProduct) product_ = product_kernel(context_, DType::float64, kSummedTerms);
      kernel_.thread_scratch.bytes = thread_bytes<Stat>(params);
    });
    kernel_.thread_scratch.max_threads = std::int64_t{context_.multiprocessors()} *
                                         threads_per_multiprocessor(job_.statistic, params);
    kernel_.custom_loop = [this](const Tile& tile, const Launch& launch, std::int64_t threads,
                                 LaunchQueue& queue) {
      if (product_.launch) multiply(launch, queue);
      statistic(tile, launch, threads, queue);
    };
    if (job_.statistic != PairStatistic::partial) return;
    params.basis = upload(params.basis, params.terms, call);
    params.covariates = upload(params.covariates, params.covariate_count, call);
  }

  const double* upload(const double* columns, std::int64_t count, const CallContext& call) {
    const std::int64_t size = count * job_.params.observations;
    if (context_.available_bytes(call.resources) < size * kBytes<double>) {
      throw Error(Failure::memory, kRowsDoNotFit);
    }
    TaskGroup tasks(call);
    auto* copy = arena_.allocate<double>(size);
    Uploader(context_, tasks).copy(host_matrix(columns, size, 1), copy);
    return copy;
  }

  void multiply(const Launch& launch, LaunchQueue& queue) const {
    const double terms = context_.instruction_rate(DType::float64) * kLaunchSeconds /
                         static_cast<double>(launch.shape.size());
    const Chunks inner_chunks(
        job_.params.observations,
        static_cast<std::int64_t>(std::clamp<double>(terms, 1, kSummedTerms)));
    for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
      Launch part = launch;
      part.left = launch.left.block({0, launch.left.rows}, inner_chunks.at(i));
      part.right = launch.right.block({0, launch.right.rows}, inner_chunks.at(i));
      part.first = i == 0;
      queue.submit(0, [&] { product_.launch(part); });
    }
  }

  // The carry is laid out as ThreadScratch, in runtime/tile_plan.h, says.
  void statistic(const Tile& tile, const Launch& launch, std::int64_t threads,
                 LaunchQueue& queue) const {
    const std::int64_t size = launch.left.columns;
    auto* interleaved = static_cast<double*>(launch.partials) + 1;
    const bool symmetric = job_.problem.layout == Layout::symmetric;
    StatisticTile work{job_.params,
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
    const auto slots = static_cast<std::uint32_t>(work.slots());
    work.threads = static_cast<std::int32_t>(std::min<std::int64_t>(threads, slots));
    const auto cycles = static_cast<std::int64_t>(kLaunchSeconds * context_.clock_hertz());
    const double work_per_slot = static_cast<double>(tile.shape.size() * size) / slots;

    bool first = true;
    for (std::uint32_t done = 0; done < slots; first = false) {
      queue.submit(0, [&] {
        if (first) {
          clear(context_, work.slots_done);
          launch_transpose(launch.left.transposed(), interleaved, launch.stream);
        }
        launch_statistic(work, first, cycles, launch.stream);
      });
      queue.drain();
      const std::uint32_t before = done;
      read_back(context_, work.slots_done, 1, &done);
      queue.checkpoint((done - before) * work_per_slot);
    }
  }

  DeviceContext& context_;
  AssociationJob job_;
  DeviceArena arena_;
  TileKernel kernel_{{}, 1, 0, kProductStripColumns};
  TileKernel product_{};
  double seconds_ = 0;
};

// Offsets gather on the device, and go to the host when the next tile's might not fit.
RunStats compact(DeviceContext& context, const CorPairsJob& job, TileKernel kernel, Sink& sink,
                 const CallContext& call) {
  const PairwiseProblem& problem = job.correlations.problem;
  const std::int64_t capacity =
      std::clamp<std::int64_t>(context.available_bytes(call.resources) / 8 / kBytes<double>, 1,
                               std::min(2 * kMaxTileElements, problem.shape().size()));
  kernel.max_elements = std::min(capacity, kMaxTileElements);
  DeviceArena arena(context, call.resources);
  const CompactionBuffer buffer{arena.allocate<double>(capacity), arena.allocate<std::uint32_t>(1),
                                job.threshold, problem.layout == Layout::symmetric};
  clear(context, buffer.count);

  TaskGroup tasks(call);
  Downloader downloader(context, tasks, sink);
  std::int64_t sent = 0;
  const auto make_room = [&](std::int64_t wanted) {
    std::uint32_t count = 0;
    read_back(context, buffer.count, 1, &count);
    if (count == 0 || count + wanted <= capacity) return;
    downloader.copy_structs(buffer.offsets, {sent, count});
    sent += count;
    clear(context, buffer.count);
  };
  const TileConsumer consumer = [&](const Tile& tile, const double* values) {
    make_room(tile.shape.size());
    launch_compact(tile, values, buffer, context.compute_stream());
  };
  RunStats stats = run_pipeline(context, problem, kernel, consumer, call);
  make_room(capacity);
  stats.download += downloader.seconds();
  return stats;
}

}  // namespace

RunStats associate(DeviceContext& context, const AssociationJob& job, Sink& sink,
                   const CallContext& call) {
  const StatisticKernel statistic_kernel(context, job, call);
  TileKernel kernel = statistic_kernel.kernel();
  if (job.statistic == PairStatistic::inner_product) {
    kernel.launch = [&](const Launch& launch) {
      statistic_kernel.kernel().launch(launch);
      if (launch.last) launch_clamp(launch.values, launch.shape.size(), launch.stream);
    };
  }
  return statistic_kernel.with_setup(run_pipeline(context, job.problem, kernel, sink, call));
}

RunStats find_cor_pairs(DeviceContext& context, const CorPairsJob& job, Sink& sink,
                        const CallContext& call) {
  const StatisticKernel statistic_kernel(context, job.correlations, call);
  TileKernel kernel = statistic_kernel.kernel();
  // No tile goes to the host, and squarer ones read their operands less.
  kernel.strip_columns = kStripQueries;
  if (job.top == 0) return statistic_kernel.with_setup(compact(context, job, kernel, sink, call));
  return statistic_kernel.with_setup(
      find_top_k(context, top_k_of(job), job.correlations.problem, kernel, sink, call));
}

}  // namespace gpustats::cuda
