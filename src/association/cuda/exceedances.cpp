#include "association/cuda/exceedances.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "association/cuda/exceedance_kernels.h"
#include "base/stopwatch.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// A tile has `rows` x `columns` tests, and is scored for `batch` permutations at a time. The
// methods give the sizes of its buffers, in elements.
struct ExceedancePlan {
  const ExceedanceJob& job;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t batch;

  [[nodiscard]] std::int64_t left() const { return rows * job.left.columns; }
  [[nodiscard]] std::int64_t right() const { return columns * job.right.columns; }
  [[nodiscard]] std::int64_t orders() const { return job.permutations.size * batch; }
  [[nodiscard]] std::int64_t tests() const { return rows * columns; }
  [[nodiscard]] std::int64_t scores() const { return tests() * batch; }
  // Holds w if there is one, and then the partial maxima.
  [[nodiscard]] std::int64_t spare() const {
    return job.is_ratio() ? scores() : ceil_div(tests(), FoldMaxima::kFanIn) * batch;
  }
  [[nodiscard]] std::int64_t bytes() const {
    return (left() + right() * (1 + batch) + 2 * tests() + scores() + spare()) * kBytes<double> +
           orders() * kBytes<std::int32_t>;
  }
};

// Starts from a tile with a test for each thread of a large GPU, and halves it until it fits the
// budget and a launch. The batch shrinks first, while the product stays wide enough for cuBLAS.
ExceedancePlan plan_exceedances(const ExceedanceJob& job, const DeviceContext& context,
                                const Resources& resources) {
  constexpr std::int64_t kEdge = 512;
  constexpr std::int64_t kMaxBatch = 1024;
  constexpr std::int64_t kMinWidth = 256;
  constexpr std::int64_t kMaxBytes = 320 * kMiB;
  const std::int64_t budget = std::min(context.available_bytes(resources), kMaxBytes);
  const double launch_terms = context.instruction_rate(DType::float64) * kLaunchSeconds;
  const std::int64_t columns = std::min(job.right.rows, kEdge);
  ExceedancePlan plan{job, std::min(job.left.rows, kEdge * kEdge / columns), columns,
                      std::min(job.permutations.count, kMaxBatch)};
  while (plan.scores() > 1 &&
         (plan.bytes() > budget ||
          static_cast<double>(plan.scores() * job.left.columns) > launch_terms)) {
    const bool narrows = plan.columns * plan.batch > std::min(plan.rows, kMinWidth);
    std::int64_t& side = !narrows && plan.rows > 1 ? plan.rows
                         : plan.batch > 1          ? plan.batch
                                                   : plan.columns;
    side = ceil_div(side, 2);
  }
  context.require_memory(plan.bytes(), resources);
  return plan;
}

// The buffers of a plan, and the work on them. The device is idle between batches, since the maxima
// of each are read back. So no upload or download can overlap a kernel.
class ExceedanceRun {
 public:
  ExceedanceRun(const ExceedancePlan& plan, const Blas& blas, DeviceContext& context, Sink& sink,
                const CallContext& call)
      : job_(plan.job),
        batches_(job_.permutations.count, plan.batch),
        blas_(blas),
        context_(context),
        arena_(context, call.resources),
        left_(arena_.allocate<double>(plan.left())),
        right_(arena_.allocate<double>(plan.right())),
        permuted_(arena_.allocate<double>(plan.right() * plan.batch)),
        orders_(arena_.allocate<std::int32_t>(plan.orders())),
        thresholds_(arena_.allocate<double>(plan.tests())),
        counts_(arena_.allocate<double>(plan.tests())),
        scores_(arena_.allocate<double>(plan.scores())),
        spare_(arena_.allocate<double>(plan.spare())),
        tasks_(call, static_cast<double>(job_.counts.size) * static_cast<double>(batches_.count())),
        uploader_(context, tasks_),
        downloader_(context, tasks_, sink) {}

  void run(const Tile& tile) {
    const MatrixView left = uploader_.copy(job_.left.some_rows(tile.rows()), left_);
    uploader_.copy(job_.right.some_rows(tile.columns()), right_);
    const MatrixView thresholds = host_matrix(job_.thresholds, job_.left.rows, job_.right.rows);
    uploader_.copy(thresholds.block(tile.rows(), tile.columns()), thresholds_);
    check(cudaMemsetAsync(counts_, 0, tile.shape.size() * kBytes<double>, stream()),
          "clear GPU memory");
    const Stopwatch stopwatch;
    for (std::int64_t i = 0; i < batches_.count(); ++i) {
      count(left, tile.shape.columns, job_.permutations.some(batches_.at(i)));
      merge_maxima(tile.shape.size(), batches_.at(i));
      tasks_.checkpoint(static_cast<double>(tile.shape.size()));
    }
    seconds_ += stopwatch.seconds();
    TaskGroup::Handle download;
    downloader_.start(download, {tile, counts_, nullptr});
    tasks_.wait(download);
  }

  [[nodiscard]] RunStats stats() const {
    return {0, uploader_.seconds(), seconds_, downloader_.seconds()};
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return context_.compute_stream(); }

  void count(const MatrixView& left, std::int64_t columns, const Permutations& batch) {
    const std::int64_t n = batch.size;
    check(cudaMemcpyAsync(orders_, batch.values, n * batch.count * kBytes<std::int32_t>,
                          cudaMemcpyHostToDevice, stream()),
          "copy to the GPU");
    MatrixView permuted = on_device(left, permuted_, DType::float64);
    permuted.rows = columns * batch.count;
    for_each_index(PermuteOperand{right_, orders_, permuted_, columns, left.columns, n},
                   permuted.rows * permuted.columns, stream());
    blas_.multiply(left.some_columns({0, n}), permuted.some_columns({0, n}), false, scores_);
    double* w = job_.is_ratio() ? spare_ : nullptr;
    if (w != nullptr) {
      blas_.multiply(left.some_columns({n, n}), permuted.some_columns({n, n}), false, w);
    }
    const std::int64_t tests = left.rows * columns;
    for_each_index(CountExceedances{scores_, w, thresholds_, counts_, tests, batch.count}, tests,
                   stream());
  }

  // The rounds write to the two buffers in turn, and each leaves fewer rows.
  void merge_maxima(std::int64_t rows, Range batch) {
    double* from = scores_;
    double* to = spare_;
    do {
      const std::int64_t lanes = ceil_div(rows, FoldMaxima::kFanIn);
      for_each_index(FoldMaxima{from, to, rows, lanes}, lanes * batch.count, stream());
      std::swap(from, to);
      rows = lanes;
    } while (rows > 1);
    std::vector<double> maxima(batch.count);
    read_back(context_, from, batch.count, maxima.data());
    for (std::int64_t b = 0; b < batch.count; ++b) {
      job_.maxima[batch.first + b] = std::max(job_.maxima[batch.first + b], maxima[b]);
    }
  }

  const ExceedanceJob& job_;
  Chunks batches_;
  const Blas& blas_;
  DeviceContext& context_;
  DeviceArena arena_;
  double* left_;
  double* right_;
  double* permuted_;
  std::int32_t* orders_;
  double* thresholds_;
  double* counts_;
  double* scores_;
  double* spare_;
  TaskGroup tasks_;
  Uploader uploader_;
  Downloader downloader_;
  double seconds_ = 0;
};

}  // namespace

RunStats run(const ExceedanceJob& job, DeviceContext& context, Sink& sink,
             const CallContext& call) {
  const Stopwatch stopwatch;
  const Blas& blas = context.library<Blas>();
  const ExceedancePlan plan = plan_exceedances(job, context, call.resources);
  ExceedanceRun exceedances(plan, blas, context, sink, call);
  RunStats stats{stopwatch.seconds()};
  const Tiling tiling{job.left.rows, job.right.rows, Layout::dense, plan.rows, plan.columns};
  for (std::int64_t i = 0; i < tiling.count(); ++i) exceedances.run(tiling.at(i));
  stats.add(exceedances.stats());
  return stats;
}

}  // namespace gpustats::cuda
