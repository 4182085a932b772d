#include "knn/search.h"

#include <algorithm>
#include <vector>

#include "base/sparse.h"
#include "base/stopwatch.h"
#include "knn/frame.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// With fewer, a GPU is as quick without the prefilter.
constexpr std::int64_t kMinGpuReferences = 1024;
constexpr std::int64_t kMinGpuQueries = 128;
// In fewer columns, neighbours are too close for half precision to tell apart.
constexpr std::int64_t kMinHalfColumns = 5;
// The most values that a dense copy of some sparse queries may have.
constexpr std::int64_t kMaxGatheredValues = 16 * kMiB;

// The host finds the cells, at a cost in proportion to their number. With this size that takes
// about a tenth as long as an H100 takes on all the pairs, and there is one cell if those take
// under 0.1 s.
std::int64_t gpu_cell_size(const PairwiseProblem& problem, int threads) {
  const double terms = static_cast<double>(problem.left.rows * problem.right.rows) *
                       static_cast<double>(problem.inner_dim() + 32);
  return terms < 3e13 ? problem.left.rows : std::max(4 * kKiB, 64 * kKiB / threads);
}

// Takes the lists of a subset of the queries, and stores each at its place among all the lists.
class Scatter final : public UnpagedSink {
 public:
  Scatter(Sink& all, const std::int64_t* queries, std::int64_t count)
      : all_(all), queries_(queries), list_values_(count * kValuesIn<Neighbour>) {}

  void store(Range run, const double* values) override {
    for_each_column(run, values, list_values_,
                    [&](std::int64_t list, Range part, const double* own) {
                      all_.store({queries_[list] * list_values_ + part.first, part.count}, own);
                    });
  }

 private:
  Sink& all_;
  const std::int64_t* queries_;
  std::int64_t list_values_;
};

std::vector<double> gather_rows(const MatrixView& x, const std::vector<std::int64_t>& rows,
                                const CallContext& call) {
  std::vector<double> values(rows.size() * x.columns);
  TaskGroup(call).run(x.columns, [&](std::int64_t column, int /*thread*/) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      values[column * rows.size() + i] = value_at(x, rows[i], column);
    }
  });
  return values;
}

// The ways to answer a query, in the order in which they are tried.
enum class SearchStep { halves, floats, all_distances };

RunStats search_from(SearchStep step, const NeighbourSearch& search, const NeighbourJob& job,
                     Sink& sink, const CallContext& call) {
  const bool on_gpu = search.device.cuda() != nullptr;
  if (step == SearchStep::all_distances ||
      !(on_gpu ? suits_gpu_prefilter(job) : suits_cpu_prefilter(job))) {
    return search.device.run(job, sink, call);
  }
  const PairwiseProblem& problem = job.distances.problem;
  std::vector<std::uint8_t> answered(problem.right.rows);
  std::int32_t in_halves = step == SearchStep::halves ? 1 : 0;
  RunStats stats;
  {
    const Stopwatch stopwatch;
    const std::int64_t usual =
        on_gpu ? gpu_cell_size(problem, call.resources.threads) : kCpuCellSize;
    const OwnedCells cells(job.distances, search.cell_size > 0 ? search.cell_size : usual,
                           SubProgress(call, 0, 0).call());
    stats.setup = stopwatch.seconds();
    stats.add(search.device.run(
        PrefilterJob{job, cells.get(), {answered.data(), problem.right.rows}, {&in_halves, 1}},
        sink, call));
  }

  std::vector<std::int64_t> left_over;
  for (std::int64_t query = 0; query < problem.right.rows; ++query) {
    if (answered[query] == 0) left_over.push_back(query);
  }
  const auto count = static_cast<std::int64_t>(left_over.size());
  const SearchStep next = in_halves != 0 ? SearchStep::floats : SearchStep::all_distances;
  const bool too_large =
      problem.right.is_sparse() && count * problem.inner_dim() > kMaxGatheredValues;
  if (count > 0 &&
      (count == problem.right.rows || too_large || problem.right.space != MemorySpace::host)) {
    stats.add(search_from(next, search, job, sink, call));
    return stats;
  }
  stats.prefiltered = static_cast<std::int32_t>(problem.right.rows - count);
  if (in_halves != 0) stats.in_halves = stats.prefiltered;
  if (count == 0) return stats;
  const std::vector<double> values = gather_rows(problem.right, left_over, call);
  NeighbourJob rest = job;
  rest.distances.problem.right = host_matrix(values.data(), count, problem.inner_dim());
  Scatter scatter(sink, left_over.data(), job.count);
  stats.add(search_from(next, search, rest, scatter, call));
  return stats;
}

}  // namespace

bool suits_gpu_prefilter(const NeighbourJob& job) {
  const auto& [left, right, layout, arithmetic] = job.distances.problem;
  const std::int64_t columns = prefilter_columns(job.distances);
  return columns > 0 && columns <= FloatFormat::kMaxColumns && job.count <= kMaxDeviceK &&
         arithmetic == DType::float64 && left.rows >= kMinGpuReferences &&
         right.rows >= kMinGpuQueries && std::max(left.rows, right.rows) <= kMaxPrefilterRows;
}

RunStats NeighbourSearch::run(const NeighbourJob& job, Sink& sink, const CallContext& call) const {
  const std::int64_t columns = prefilter_columns(job.distances);
  const bool suits_halves =
      device.cuda() != nullptr && columns >= kMinHalfColumns && columns <= HalfFormat::kMaxColumns;
  return search_from(suits_halves ? SearchStep::halves : SearchStep::floats, *this, job, sink,
                     call);
}

}  // namespace gpustats
