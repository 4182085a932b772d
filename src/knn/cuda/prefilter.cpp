#include "knn/cuda/prefilter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/stopwatch.h"
#include "distance/metrics.h"
#include "knn/cuda/kernels.h"
#include "knn/prefilter_bound.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// Smaller jobs are as quick without the filter.
constexpr std::int64_t kLeastReferences = 1024;
constexpr std::int64_t kMostBatchQueries = 32 * kKiB;
// Within CUDA's limit on a grid's second dimension.
constexpr std::int64_t kMostLaunchPlaces = 4 * kMiB;
constexpr std::int64_t kCentreSample = 63;
// The exact pass, at this many instructions a column, may take this long if every shortlist is
// full. It mostly takes a fiftieth of that.
constexpr std::int64_t kRefineCost = 5;
constexpr double kLongestRefineSeconds = 4 * kLaunchSeconds;

// A round doubles the references seen, so about `count` of them pass. The rest is room for ties.
std::int64_t shortlist_capacity(const NeighbourJob& job) { return 512 + 4 * job.count; }

// References are visited this far apart, so that every round is a fair sample even of sorted data.
std::int64_t golden_step(std::int64_t count) {
  auto step = static_cast<std::int64_t>(0.6180339887498949 * static_cast<double>(count));
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

// The columns that are embedded, or 0 for a metric that has no embedding.
std::int64_t embedded_columns(const DistanceJob& job) {
  std::int64_t columns = 0;
  Metrics::with_embedded(job.metric,
                         [&](auto metric) { columns = job.pairing.depth() - metric.kSummaries; });
  return columns;
}

// The medians of a sample of the references, which neither outliers nor missing values can spoil.
std::vector<double> find_centre(const DistanceJob& job, const Embedding& references) {
  const Operand& x = job.pairing.left;
  std::vector<double> centre(references.columns);
  std::vector<double> sample;
  Metrics::with_embedded(job.metric, [&](auto metric) {
    for (int k = 0; k < references.columns; ++k) {
      sample.clear();
      for (std::int64_t place = 0; place < kCentreSample; ++place) {
        const std::int64_t row = references.row_at(place);
        const double value =
            value_at(x, row, k) *
            metric.embedding_scale(value_at(x, row, x.columns - 1), references.columns);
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

class FilteredSearch {
 public:
  FilteredSearch(Session& session, const NeighbourJob& job, std::int64_t batch_size, Sink& sink,
                 const Call& call)
      : session_(session),
        job_(job),
        pairing_(job.distances.pairing),
        batch_size_(batch_size),
        memory_(session, call.resources),
        team_(call, static_cast<double>(round_up(pairing_.left.rows, kFilterEdge)) *
                        static_cast<double>(pairing_.right.rows)),
        uploader_(session, team_),
        downloader_(session, team_, sink),
        queue_(session.compute_stream(), team_) {}

  Report run(std::vector<std::int64_t>& given_up) {
    const Stopwatch stopwatch;
    allocate();
    const double setup = stopwatch.seconds();
    upload_rows(pairing_.left, reference_rows_);
    const std::vector<double> centre = find_centre(job_.distances, search_.references);
    uploader_.copy(host_matrix(centre.data(), search_.references.columns, 1), centre_);
    queue_.submit(0, [&] { launch_embed(job_.distances, search_.references, centre_, stream()); });

    const Pieces batches(pairing_.right.rows, batch_size_);
    for (std::int64_t index = 0; index < batches.count(); ++index) {
      start_batch(batches.at(index));
      run_rounds();
      finish_batch(batches.at(index), given_up);
    }
    const auto settled =
        static_cast<std::int32_t>(pairing_.right.rows - static_cast<std::int64_t>(given_up.size()));
    return {setup, uploader_.seconds(), queue_.seconds(), downloader_.seconds(), 0, settled};
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return session_.compute_stream(); }

  Embedding make_embedding(const double* rows, std::int64_t count, std::int64_t step) {
    const std::int64_t columns = embedded_columns(job_.distances);
    const std::int64_t padded = round_up(count, kFilterEdge);
    return {rows,
            count,
            step,
            static_cast<std::int32_t>(columns),
            padded,
            memory_.take<float>(padded * columns),
            memory_.take<float>(padded)};
  }

  // filter_batch_size() counts the same bytes.
  void allocate() {
    const std::int64_t references = pairing_.left.rows;
    const std::int64_t capacity = shortlist_capacity(job_);
    centre_ = memory_.take<double>(pairing_.depth());
    staging_ = memory_.take<double>(batch_size_ * pairing_.depth());
    reference_rows_ = memory_.take<double>(references * pairing_.depth());
    if (!pairing_.right.same_as(pairing_.left)) {
      query_rows_ = memory_.take<double>(batch_size_ * pairing_.depth());
    }
    search_ = {
        make_embedding(reference_rows_, references, golden_step(references)),
        make_embedding(query_rows_, batch_size_, 1),
        {memory_.take<float>(batch_size_), memory_.take<std::int32_t>(batch_size_),
         memory_.take<std::int32_t>(batch_size_ * capacity), static_cast<std::int32_t>(capacity)},
        {memory_.take<Neighbour>(batch_size_ * job_.count), static_cast<std::int32_t>(job_.count),
         job_.distances.missing}};
  }

  void upload_rows(const Operand& x, double* rows) {
    const Pieces chunks(x.rows, batch_size_);
    for (std::int64_t index = 0; index < chunks.count(); ++index) {
      const Range chunk = chunks.at(index);
      queue_.drain();
      const Operand staged = uploader_.copy(x.block(chunk, {0, x.columns}), staging_);
      queue_.submit(0, [&] { launch_transpose(staged, rows + chunk.first * x.columns, stream()); });
    }
  }

  void start_batch(Range batch) {
    Embedding& queries = search_.queries;
    queries.count = batch.count;
    queries.padded = round_up(batch.count, kFilterEdge);
    if (query_rows_ == nullptr) {
      queries.rows = reference_rows_ + batch.first * pairing_.depth();
    } else {
      upload_rows(pairing_.right.block(batch, {0, pairing_.depth()}), query_rows_);
    }
    queue_.submit(0, [&] {
      launch_embed(job_.distances, queries, centre_, stream());
      launch_reset(search_, stream());
    });
  }

  // Everything passes in the first round, which fills the lists.
  void run_rounds() {
    const double terms = session_.instruction_rate(Element::float32) * kLaunchSeconds;
    const auto affordable = static_cast<std::int64_t>(
        terms / static_cast<double>(search_.queries.padded * (pairing_.depth() + 16)));
    const std::int64_t most =
        std::clamp(affordable / kFilterEdge * kFilterEdge, kFilterEdge, kMostLaunchPlaces);
    const std::int64_t end = search_.references.padded;
    for (std::int64_t seen = 0; seen < end;) {
      const std::int64_t wanted = std::max(seen, kFilterEdge);
      const Range places{seen, std::min({wanted, most, end - seen})};
      queue_.submit(static_cast<double>(places.count * search_.queries.count), [&] {
        launch_filter(search_, places, stream());
        launch_refine(job_.distances, search_, stream());
      });
      seen = places.end();
    }
    queue_.drain();
  }

  void finish_batch(Range batch, std::vector<std::int64_t>& given_up) {
    downloader_.copy_records(search_.lists.neighbours,
                             {batch.first * job_.count, batch.count * job_.count});
    std::vector<std::int32_t> counts(batch.count);
    read_back(session_, search_.shortlists.counts, batch.count, counts.data());
    for (std::int64_t i = 0; i < batch.count; ++i) {
      if (counts[i] > search_.shortlists.capacity) given_up.push_back(batch.first + i);
    }
  }

  const Session& session_;
  const NeighbourJob& job_;
  const Pairing& pairing_;
  std::int64_t batch_size_;
  Reservation memory_;
  Team team_;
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

std::int64_t filter_batch_size(const Session& session, const NeighbourJob& job,
                               const Resources& resources) {
  const Pairing& pairing = job.distances.pairing;
  const std::int64_t columns = embedded_columns(job.distances);
  if (columns == 0 || columns > kMostFilterColumns || job.count > kLongestDeviceList ||
      pairing.left.rows < kLeastReferences || pairing.right.rows < kFilterEdge ||
      pairing.left.place != Place::host || pairing.right.place != Place::host) {
    return 0;
  }
  const std::int64_t row_bytes = pairing.depth() * kBytes<double>;
  const std::int64_t point_bytes = row_bytes + (columns + 1) * kBytes<float>;
  const std::int64_t fixed = row_bytes + round_up(pairing.left.rows, kFilterEdge) * point_bytes;
  const std::int64_t query_bytes = row_bytes + point_bytes + job.count * kBytes<Neighbour> +
                                   (shortlist_capacity(job) + 2) * kBytes<std::int32_t>;
  const std::int64_t fitting = (session.room(resources) - fixed) / query_bytes;
  const auto affordable = static_cast<std::int64_t>(
      session.instruction_rate(Element::float64) * kLongestRefineSeconds /
      static_cast<double>(shortlist_capacity(job) * columns * kRefineCost));
  const std::int64_t most = std::clamp<std::int64_t>(
      std::min({round_up(pairing.right.rows, kFilterEdge), fitting, affordable}), 0,
      kMostBatchQueries);
  return most / kFilterEdge * kFilterEdge;
}

Report search_filtered(Session& session, const NeighbourJob& job, std::int64_t batch_size,
                       Sink& sink, std::vector<std::int64_t>& given_up, const Call& call) {
  return FilteredSearch(session, job, batch_size, sink, call).run(given_up);
}

}  // namespace gpustats::cuda
