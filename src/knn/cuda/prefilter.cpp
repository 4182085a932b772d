#include "knn/cuda/prefilter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sparse.h"
#include "base/stopwatch.h"
#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// With fewer references, a search is as quick without the prefilter.
constexpr std::int64_t kMinReferences = 1024;
constexpr std::int64_t kMaxBatchQueries = 32 * kKiB;
// Within CUDA's limit on a grid's second dimension.
constexpr std::int64_t kMaxLaunchPositions = 4 * kMiB;
constexpr std::int64_t kCentreSample = 63;
// Refining the candidates costs about kRefineCost instructions per column. A batch is sized so that
// it takes at most kLongestRefineSeconds with every query at capacity. It usually takes a fiftieth
// of that.
constexpr std::int64_t kRefineCost = 5;
constexpr double kLongestRefineSeconds = 4 * kLaunchSeconds;

// A round doubles the references seen, so about `count` of them pass. The rest allows for ties.
std::int64_t candidate_capacity(const NeighbourJob& job) { return 512 + 4 * job.count; }

// The step between consecutive references in the order of the search. The golden ratio makes every
// round a fair sample, even of sorted data.
std::int64_t golden_step(std::int64_t count) {
  auto step = static_cast<std::int64_t>(0.6180339887498949 * static_cast<double>(count));
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

// The number of columns without the row norm, or 0 for a metric that has no prefilter.
std::int64_t prefilter_columns(const DistanceJob& job) {
  std::int64_t columns = 0;
  Metrics::with_prefilter(
      job.metric, [&](auto metric) { columns = job.problem.inner_dim() - metric.kRowNorms; });
  return columns;
}

// The centre for to_prefilter_point(): each column's median over a sample of the scaled references,
// which neither outliers nor missing values can spoil.
std::vector<double> find_centre(const DistanceJob& job, const PrefilterPoints& references) {
  const MatrixView& x = job.problem.left;
  std::vector<double> centre(references.columns);
  std::vector<double> sample;
  Metrics::with_prefilter(job.metric, [&](auto metric) {
    for (int k = 0; k < references.columns; ++k) {
      sample.clear();
      for (std::int64_t position = 0; position < kCentreSample; ++position) {
        const std::int64_t row = references.row_at(position);
        const double value =
            value_at(x, row, k) *
            metric.prefilter_scale(value_at(x, row, x.columns - 1), references.columns);
        if (std::isfinite(value)) sample.push_back(value);
      }
      if (sample.empty()) continue;
      const auto middle = sample.begin() + static_cast<std::int64_t>(sample.size() / 2);
      std::nth_element(sample.begin(), middle, sample.end());
      centre[k] = *middle;
    }
  });
  return centre;
}

// Keeps all references on the device, and takes the queries in batches. A batch goes through the
// references in rounds, each of which is one launch_prefilter() and one launch_refine().
class PrefilterSearch {
 public:
  PrefilterSearch(DeviceContext& context, const NeighbourJob& job, std::int64_t batch_size,
                  Sink& sink, const CallContext& call)
      : context_(context),
        job_(job),
        problem_(job.distances.problem),
        batch_size_(batch_size),
        arena_(context, call.resources),
        tasks_(call, static_cast<double>(round_up(problem_.left.rows, kPrefilterEdge)) *
                         static_cast<double>(problem_.right.rows)),
        uploader_(context, tasks_),
        downloader_(context, tasks_, sink),
        queue_(context.compute_stream(), tasks_) {}

  RunStats run(std::vector<std::int64_t>& overflowed) {
    const Stopwatch stopwatch;
    allocate();
    const double setup = stopwatch.seconds();
    upload_rows(problem_.left, reference_rows_);
    const std::vector<double> centre = find_centre(job_.distances, search_.references);
    uploader_.copy(host_matrix(centre.data(), search_.references.columns, 1), centre_);
    queue_.submit(0, [&] { launch_make_points(search_.references); });

    const Chunks batches(problem_.right.rows, batch_size_);
    for (std::int64_t index = 0; index < batches.count(); ++index) {
      start_batch(batches.at(index));
      run_rounds();
      finish_batch(batches.at(index), overflowed);
    }
    const auto answered = static_cast<std::int32_t>(problem_.right.rows -
                                                    static_cast<std::int64_t>(overflowed.size()));
    return {setup, uploader_.seconds(), queue_.seconds(), downloader_.seconds(), 0, answered};
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return context_.compute_stream(); }

  PrefilterPoints make_points(const double* rows, std::int64_t count, std::int64_t step) {
    const std::int64_t columns = prefilter_columns(job_.distances);
    const std::int64_t padded = round_up(count, kPrefilterEdge);
    return {rows,
            count,
            step,
            static_cast<std::int32_t>(columns),
            padded,
            arena_.allocate<float>(padded * columns),
            arena_.allocate<float>(padded)};
  }

  void launch_make_points(const PrefilterPoints& points) const {
    Metrics::with_prefilter(job_.distances.metric, [&](auto metric) {
      for_each_index(MakePrefilterPoints<decltype(metric)>{points, centre_}, points.padded,
                     stream(), "convert points on the GPU");
    });
  }

  // prefilter_batch_size() counts the same bytes.
  void allocate() {
    const std::int64_t references = problem_.left.rows;
    const std::int64_t capacity = candidate_capacity(job_);
    centre_ = arena_.allocate<double>(problem_.inner_dim());
    staging_ = arena_.allocate<double>(batch_size_ * problem_.inner_dim());
    reference_rows_ = arena_.allocate<double>(references * problem_.inner_dim());
    if (!problem_.right.same_as(problem_.left)) {
      query_rows_ = arena_.allocate<double>(batch_size_ * problem_.inner_dim());
    }
    search_ = {make_points(reference_rows_, references, golden_step(references)),
               make_points(query_rows_, batch_size_, 1),
               {arena_.allocate<float>(batch_size_), arena_.allocate<std::int32_t>(batch_size_),
                arena_.allocate<std::int32_t>(batch_size_ * capacity),
                static_cast<std::int32_t>(capacity)},
               {arena_.allocate<Neighbour>(batch_size_ * job_.count),
                static_cast<std::int32_t>(job_.count), job_.distances.missing}};
  }

  // Uploads `x` through the staging buffer, and transposes it so that `rows` is stored by row.
  void upload_rows(const MatrixView& x, double* rows) {
    const Chunks chunks(x.rows, batch_size_);
    for (std::int64_t index = 0; index < chunks.count(); ++index) {
      const Range chunk = chunks.at(index);
      queue_.drain();
      const MatrixView staged = uploader_.copy(x.block(chunk, {0, x.columns}), staging_);
      queue_.submit(0, [&] { launch_transpose(staged, rows + chunk.first * x.columns, stream()); });
    }
  }

  void start_batch(Range batch) {
    PrefilterPoints& queries = search_.queries;
    queries.count = batch.count;
    queries.padded = round_up(batch.count, kPrefilterEdge);
    if (query_rows_ == nullptr) {
      queries.rows = reference_rows_ + batch.first * problem_.inner_dim();
    } else {
      upload_rows(problem_.right.block(batch, {0, problem_.inner_dim()}), query_rows_);
    }
    queue_.submit(0, [&] {
      launch_make_points(queries);
      for_each_index(ResetSearch{search_}, queries.padded * job_.count, stream(), "start a search");
    });
  }

  // Everything passes in the first round, which fills the lists.
  void run_rounds() {
    const double terms = context_.instruction_rate(DType::float32) * kLaunchSeconds;
    const auto affordable = static_cast<std::int64_t>(
        terms / static_cast<double>(search_.queries.padded * (problem_.inner_dim() + 16)));
    const std::int64_t max_positions = std::clamp(affordable / kPrefilterEdge * kPrefilterEdge,
                                                  kPrefilterEdge, kMaxLaunchPositions);
    const std::int64_t end = search_.references.padded;
    for (std::int64_t seen = 0; seen < end;) {
      const std::int64_t wanted = std::max(seen, kPrefilterEdge);
      const Range positions{seen, std::min({wanted, max_positions, end - seen})};
      queue_.submit(static_cast<double>(positions.count * search_.queries.count), [&] {
        launch_prefilter(search_, positions, stream());
        launch_refine(job_.distances, search_, stream());
      });
      seen = positions.end();
    }
    queue_.drain();
  }

  void finish_batch(Range batch, std::vector<std::int64_t>& overflowed) {
    downloader_.copy_structs(search_.lists.neighbours,
                             {batch.first * job_.count, batch.count * job_.count});
    std::vector<std::int32_t> counts(batch.count);
    read_back(context_, search_.candidates.counts, batch.count, counts.data());
    for (std::int64_t i = 0; i < batch.count; ++i) {
      if (counts[i] > search_.candidates.capacity) overflowed.push_back(batch.first + i);
    }
  }

  const DeviceContext& context_;
  const NeighbourJob& job_;
  const PairwiseProblem& problem_;
  std::int64_t batch_size_;
  DeviceArena arena_;
  TaskGroup tasks_;
  Uploader uploader_;
  Downloader downloader_;
  LaunchQueue queue_;
  double* centre_ = nullptr;
  double* staging_ = nullptr;
  double* reference_rows_ = nullptr;
  double* query_rows_ = nullptr;  // null where the queries are the references
  Search search_{};
};

}  // namespace

std::int64_t prefilter_batch_size(const DeviceContext& context, const NeighbourJob& job,
                                  const Resources& resources) {
  const PairwiseProblem& problem = job.distances.problem;
  const std::int64_t columns = prefilter_columns(job.distances);
  if (columns == 0 || columns > kMaxPrefilterColumns || job.count > kMaxDeviceK ||
      problem.left.rows < kMinReferences || problem.right.rows < kPrefilterEdge ||
      problem.left.space != MemorySpace::host || problem.right.space != MemorySpace::host) {
    return 0;
  }
  const std::int64_t row_bytes = problem.inner_dim() * kBytes<double>;
  const std::int64_t point_bytes = row_bytes + (columns + 1) * kBytes<float>;
  const std::int64_t fixed = row_bytes + round_up(problem.left.rows, kPrefilterEdge) * point_bytes;
  const std::int64_t query_bytes = row_bytes + point_bytes + job.count * kBytes<Neighbour> +
                                   (candidate_capacity(job) + 2) * kBytes<std::int32_t>;
  const std::int64_t fitting = (context.available_bytes(resources) - fixed) / query_bytes;
  const auto affordable = static_cast<std::int64_t>(
      context.instruction_rate(DType::float64) * kLongestRefineSeconds /
      static_cast<double>(candidate_capacity(job) * columns * kRefineCost));
  const std::int64_t max_queries = std::clamp<std::int64_t>(
      std::min({round_up(problem.right.rows, kPrefilterEdge), fitting, affordable}), 0,
      kMaxBatchQueries);
  return max_queries / kPrefilterEdge * kPrefilterEdge;
}

RunStats search_with_prefilter(DeviceContext& context, const NeighbourJob& job,
                               std::int64_t batch_size, Sink& sink,
                               std::vector<std::int64_t>& overflowed, const CallContext& call) {
  return PrefilterSearch(context, job, batch_size, sink, call).run(overflowed);
}

}  // namespace gpustats::cuda
