// Runs a PrefilterJob on the GPU. All the references are kept there. The queries come in ranges of
// rows, as long as the memory allows, and each range is searched in batches of positions.

#include <algorithm>
#include <vector>

#include "base/stopwatch.h"
#include "distance/metrics.h"
#include "knn/cuda/half_probe.h"
#include "knn/cuda/knn.h"
#include "knn/cuda/prefilter_kernels.h"
#include "knn/cuda/schedule.h"
#include "knn/frame.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

constexpr std::int64_t kMaxBatchQueries = 128 * kKiB;
constexpr std::int64_t kMaxRoundTiles = 2 * kKiB;
constexpr std::int64_t kMaxUploadedBytes = 128 * kMiB;
// Refining the candidates costs about kRefineCost instructions per column. A batch is sized so that
// it takes at most kLongestRefineSeconds with every query at capacity. It usually takes a thirtieth
// of that.
constexpr std::int64_t kRefineCost = 5;
constexpr double kLongestRefineSeconds = 4 * kLaunchSeconds;
// A batch narrows its schedules once it has searched as many tiles as this many cells have on
// average. With more columns than the limit, one thread of that would take too long.
constexpr std::int64_t kCellsBeforeNarrowing = 4;
constexpr std::int64_t kMaxNarrowedColumns = 1024;
// The slowest tensor cores multiply this many times as fast as the card's floats.
constexpr double kHalfSpeedUp = 4;

// The sizes of a search's arrays, within the memory that is available.
struct PrefilterPlan {
  PrefilterPlan(const DeviceContext& context, const PrefilterJob& job, bool halves,
                const Resources& resources)
      : in_halves(halves) {
    const auto& [left, right, layout, arithmetic] = job.search.distances.problem;
    const std::int64_t cells = job.cells.count;
    const std::int64_t columns = prefilter_columns(job.search.distances);
    const std::int64_t capacity = candidate_capacity(job.search.count);
    terms = static_cast<std::int32_t>(in_halves ? round_up(columns, kHalfTermsStep) : columns);
    value_bytes = terms * (in_halves ? 2 : kBytes<float>);
    const std::int64_t row_bytes = left.columns * kBytes<double>;
    const std::int64_t point_bytes = value_bytes + 3 * kBytes<float>;
    std::int64_t room = context.available_bytes(resources) - (left.rows + 1) * row_bytes -
                        (left.rows + cells * kTilePoints) * point_bytes -
                        cells * (cells * (kBytes<ScheduledCell> + kBytes<double>)+2 * row_bytes +
                                 2 * kBytes<float> * kBlockQueries);
    uploaded_rows = std::clamp<std::int64_t>(std::min(room / 4, kMaxUploadedBytes) / row_bytes, 1,
                                             std::max(left.rows, right.rows));
    room -= uploaded_rows * row_bytes;

    const std::int64_t batch_bytes =
        point_bytes + capacity * kBytes<Candidate> +
        ceil_div(cells * kBytes<ScheduledCell>, kBlockQueries) +
        (job.search.count + 8 + kMaxRoundTiles / kBlockQueries) * kBytes<float>;
    const auto affordable =
        static_cast<std::int64_t>(context.instruction_rate(DType::float64) * kLongestRefineSeconds /
                                  static_cast<double>(capacity * columns * kRefineCost));
    batch_queries = std::min({right.rows + cells * kBlockQueries - 1, kMaxBatchQueries,
                              room / 4 * 3 / batch_bytes, affordable}) /
                    kBlockQueries * kBlockQueries;
    room -= batch_queries * batch_bytes;
    const std::int64_t range_bytes = (right.same_as(left) ? 0 : row_bytes) +
                                     job.search.count * kBytes<Neighbour> + 2 * kBytes<float>;
    range_queries = std::min(right.rows, room / range_bytes);
  }

  [[nodiscard]] bool fits() const { return batch_queries > 0 && range_queries >= kTilePoints; }

  bool in_halves;
  std::int32_t terms;
  std::int64_t value_bytes;    // of one point's u
  std::int64_t uploaded_rows;  // at a time
  std::int64_t batch_queries;
  std::int64_t range_queries;
};

// For each cell of queries, the cells of references in the order of their gaps.
std::vector<ScheduledCell> make_schedules(const Cells& cells, const PaddedMembers& references,
                                          TaskGroup& tasks) {
  std::vector<ScheduledCell> entries(cells.count * cells.count);
  tasks.run(cells.count, [&](std::int64_t own, int /*thread*/) {
    ScheduledCell* first = &entries[own * cells.count];
    for (std::int64_t cell = 0; cell < cells.count; ++cell) {
      const Range tiles = references.units_of(cell);
      first[cell] = {cells.gaps_from(own)[cell], static_cast<std::int32_t>(tiles.count),
                     static_cast<std::int32_t>(tiles.end()), cell};
    }
    std::sort(first, first + cells.count,
              [](const auto& a, const auto& b) { return a.gap < b.gap; });
    for (std::int64_t i = 1; i < cells.count; ++i) first[i].end_rank += first[i - 1].end_rank;
  });
  return entries;
}

// The queries in a range of rows, counted from its first, in whole blocks.
PaddedMembers blocks_of_queries(const Cells& cells, Range range) {
  OwnedCells::Members within{{}, {0}};
  within.rows.reserve(range.count);
  for (std::int64_t cell = 0; cell < cells.count; ++cell) {
    for (auto i = cells.queries.starts[cell]; i < cells.queries.starts[cell + 1]; ++i) {
      const std::int64_t row = cells.queries.rows[i] - range.first;
      if (row >= 0 && row < range.count) within.rows.push_back(static_cast<std::int32_t>(row));
    }
    within.starts.push_back(static_cast<std::int32_t>(within.rows.size()));
  }
  return {{within.rows.data(), within.starts.data()}, cells.count, kBlockQueries};
}

class PrefilterSearch {
 public:
  PrefilterSearch(DeviceContext& context, const PrefilterJob& job, const PrefilterPlan& plan,
                  Sink& sink, const CallContext& call)
      : context_(context),
        job_(job),
        distances_(job.search.distances),
        plan_(plan),
        call_(call),
        arena_(context, call.resources),
        tasks_(call, static_cast<double>(distances_.problem.right.rows)),
        uploader_(context, tasks_),
        downloader_(context, tasks_, sink),
        queue_(context.compute_stream(), tasks_) {}

  RunStats run() {
    const Stopwatch stopwatch;
    allocate_batch();
    const double setup = stopwatch.seconds();
    load_references();
    const Chunks ranges(distances_.problem.right.rows, plan_.range_queries);
    for (std::int64_t index = 0; index < ranges.count(); ++index) search_range(ranges.at(index));
    return {setup, uploader_.seconds(), queue_.seconds(), downloader_.seconds()};
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return context_.compute_stream(); }

  PrefilterPoints allocate_points(std::int64_t count) {
    return {nullptr,
            nullptr,
            count,
            plan_.terms,
            plan_.in_halves,
            arena_.allocate<char>(count * plan_.value_bytes),
            arena_.allocate<float>(count),
            arena_.allocate<float>(count)};
  }

  // PrefilterPlan counts all that the search allocates.
  void allocate_batch() {
    const std::int64_t count = plan_.batch_queries;
    const std::int64_t k = job_.search.count;
    const auto capacity = static_cast<std::int32_t>(candidate_capacity(k));
    search_.queries = allocate_points(count);
    search_.states = {arena_.allocate<double>(count),
                      arena_.allocate<float>(count),
                      arena_.allocate<std::int32_t>(count),
                      arena_.allocate<std::int32_t>(count),
                      arena_.allocate<Candidate>(count * capacity),
                      arena_.allocate<float>(count * k),
                      capacity};
    round_.counts = arena_.allocate<std::int32_t>(count / kBlockQueries);
    round_.tiles = arena_.allocate<std::int32_t>(count / kBlockQueries * kMaxRoundTiles);
    busy_blocks_ = arena_.allocate<std::uint32_t>(1);
    staging_ = arena_.allocate<double>(plan_.uploaded_rows * distances_.problem.inner_dim());
  }

  template <class T>
  const T* upload(const std::vector<T>& values, DeviceArena& arena) {
    const auto words = static_cast<std::int64_t>(values.size()) * kBytes<T> / kBytes<std::int32_t>;
    auto* to = arena.allocate<std::int32_t>(words);
    uploader_.copy_integers(reinterpret_cast<const std::int32_t*>(values.data()), words, to);
    return reinterpret_cast<const T*>(to);
  }

  // A copy of `x` on the device, stored by row.
  const double* load_rows(const MatrixView& x, DeviceArena& arena) {
    auto* rows = arena.allocate<double>(x.rows * x.columns);
    if (x.by_row() && x.space == MemorySpace::host) {
      uploader_.copy(x, rows);
      return rows;
    }
    const Chunks chunks(x.rows, plan_.uploaded_rows);
    for (std::int64_t index = 0; index < chunks.count(); ++index) {
      const Range chunk = chunks.at(index);
      queue_.drain();
      MatrixView block = x.some_rows(chunk);
      if (x.space == MemorySpace::host) block = uploader_.copy(block, staging_);
      queue_.submit(0, [&] { launch_transpose(block, rows + chunk.first * x.columns, stream()); });
    }
    return rows;
  }

  void launch_make_points(const PrefilterPoints& points) const {
    Metrics::with_prefilter(distances_.metric, [&](auto metric) {
      for_each_index(MakePrefilterPoints<decltype(metric)>{points, search_.frame}, points.count,
                     stream(), "convert points on the GPU");
    });
  }

  void load_frame(const double* rows) {
    const MatrixView& x = distances_.problem.left;
    std::vector<double> sample;
    for (const std::int64_t row : frame_sample(x.rows)) {
      sample.resize(sample.size() + x.columns);
      read_back(context_, rows + row * x.columns, x.columns, &sample[sample.size() - x.columns]);
    }
    const OwnedFrame frame(distances_, std::move(sample));
    search_.frame = frame.get();
    search_.frame.centre = uploader_.copy_array(frame.get().centre, frame.get().columns, arena_);
  }

  void load_references() {
    const PaddedMembers members(job_.cells.references, job_.cells.count, kTilePoints);
    PrefilterPoints& references = search_.references;
    references = allocate_points(static_cast<std::int64_t>(members.rows.size()));
    references.row_at = upload(members.rows, arena_);
    references.rows = load_rows(distances_.problem.left, arena_);
    load_frame(references.rows);
    queue_.submit(0, [&] { launch_make_points(references); });
    cell_schedules_ = upload(make_schedules(job_.cells, members, tasks_), arena_);
    schedules_.cells = static_cast<std::int32_t>(job_.cells.count);
    if (job_.cells.count > 1 && job_.cells.frame.columns <= kMaxNarrowedColumns) load_cells();
  }

  void load_cells() {
    cells_ = job_.cells;
    const std::int64_t columns = cells_.frame.columns;
    cells_.floors = uploader_.copy_array(cells_.floors, cells_.count * cells_.count, arena_);
    cells_.centres =
        upload(std::vector(cells_.centres, cells_.centres + cells_.count * columns), arena_);
    cells_.frame.centre = uploader_.copy_array(cells_.frame.centre, columns, arena_);
    narrowed_ = arena_.allocate<ScheduledCell>(plan_.batch_queries / kBlockQueries * cells_.count);
  }

  void narrow_schedules(std::int64_t seen) {
    const std::int64_t blocks = search_.queries.count / kBlockQueries;
    const auto per_block =
        static_cast<double>(4 * cells_.count * cells_.frame.columns * kBlockQueries);
    const Chunks launches(blocks,
                          1 + static_cast<std::int64_t>(context_.instruction_rate(DType::float64) *
                                                        kLongestRefineSeconds / per_block));
    for (std::int64_t index = 0; index < launches.count(); ++index) {
      const Range own = launches.at(index);
      queue_.submit(0, [&] {
        Metrics::with_prefilter(distances_.metric, [&](auto metric) {
          for_each_index(NarrowSchedules<decltype(metric)>{search_, schedules_, cells_, own.first,
                                                           seen, narrowed_},
                         own.count * cells_.count, stream());
        });
      });
    }
    for_each_index(RankSchedules{narrowed_, cells_.count}, blocks, stream());
    schedules_.entries = narrowed_;
    schedules_.is_narrowed = true;
  }

  void search_range(Range range) {
    const auto& [left, right, layout, arithmetic] = distances_.problem;
    const std::int64_t k = job_.search.count;
    const PaddedMembers members = blocks_of_queries(job_.cells, range);
    std::vector<std::int32_t> cell_of_block;
    for (std::int32_t cell = 0; cell < job_.cells.count; ++cell) {
      cell_of_block.insert(cell_of_block.end(), members.units_of(cell).count, cell);
    }
    DeviceArena arena(context_, call_.resources);
    const std::int32_t* all_rows = upload(members.rows, arena);
    const std::int32_t* all_cells = upload(cell_of_block, arena);
    search_.queries.rows = right.same_as(left)
                               ? search_.references.rows + range.first * left.columns
                               : load_rows(right.some_rows(range), arena);
    search_.lists = {arena.allocate<Neighbour>(range.count * k), static_cast<std::int32_t>(k),
                     distances_.missing};
    for_each_index(ClearLists{search_.lists}, range.count * k, stream(), "start a search");

    const auto positions = static_cast<std::int64_t>(members.rows.size());
    const Chunks batches(positions, plan_.batch_queries);
    std::vector<std::int32_t> counts(plan_.batch_queries);
    for (std::int64_t index = 0; index < batches.count(); ++index) {
      const Range batch = batches.at(index);
      search_.queries.row_at = all_rows + batch.first;
      search_.queries.count = batch.count;
      schedules_ = {cell_schedules_, schedules_.cells, all_cells + batch.first / kBlockQueries,
                    false};
      search_batch(static_cast<double>(batch.count * range.count) / static_cast<double>(positions));
      read_back(context_, search_.states.counts, batch.count, counts.data());
      for (std::int64_t i = 0; i < batch.count; ++i) {
        const std::int64_t row = members.rows[batch.first + i];
        if (row >= 0 && counts[i] <= search_.states.capacity) job_.answered[range.first + row] = 1;
      }
    }
    downloader_.copy_structs(search_.lists.neighbours, {range.first * k, range.count * k});
  }

  [[nodiscard]] std::int64_t max_round_tiles() const {
    const double terms = context_.instruction_rate(DType::float32) * kLaunchSeconds *
                         (plan_.in_halves ? kHalfSpeedUp : 1);
    const auto per_tile =
        static_cast<double>(search_.queries.count * kTilePoints * (plan_.terms + 16));
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(terms / per_tile), 1, kMaxRoundTiles);
  }

  // Lists the tiles of the round, and returns whether any block has one.
  bool list_tiles() {
    const std::int64_t blocks = search_.queries.count / kBlockQueries;
    clear_counter(context_, busy_blocks_);
    for_each_index(
        CountTiles{schedules_, search_.states.radii, search_.frame.scale, round_, busy_blocks_},
        blocks, stream());
    for_each_index(ListTiles{schedules_, round_}, blocks * round_.ranks.count, stream());
    queue_.drain();
    std::uint32_t busy = 0;
    read_back(context_, busy_blocks_, 1, &busy);
    return busy > 0;
  }

  // Each round at most doubles the tiles seen, and everything passes in the first. `work` is the
  // batch's share of the progress.
  void search_batch(double work) {
    queue_.submit(0, [&] {
      launch_make_points(search_.queries);
      for_each_index(StartQueries{search_}, search_.queries.count, stream(), "start a search");
    });
    const std::int64_t tiles = search_.references.count / kTilePoints;
    const double work_per_tile = work / static_cast<double>(tiles);
    std::int64_t seen = 0;
    for (; seen < tiles; seen = round_.ranks.end()) {
      round_.ranks = {seen,
                      std::min({std::max<std::int64_t>(seen, 1), max_round_tiles(), tiles - seen})};
      const bool is_due = seen * job_.cells.count >= kCellsBeforeNarrowing * tiles;
      if (narrowed_ != nullptr && is_due && !schedules_.is_narrowed) narrow_schedules(seen);
      if (!list_tiles()) break;
      queue_.submit(work_per_tile * static_cast<double>(round_.ranks.count), [&] {
        (plan_.in_halves ? launch_half_prefilter : launch_float_prefilter)(search_, round_,
                                                                           stream());
        for_each_index(PruneCandidates{search_}, search_.queries.count, stream());
        // A query that keeps many candidates has ties, and needs the room for the next round.
        launch_refine(distances_, search_, search_.states.capacity / 4 + search_.lists.length,
                      stream());
      });
    }
    queue_.submit(work_per_tile * static_cast<double>(tiles - seen),
                  [&] { launch_refine(distances_, search_, 1, stream()); });
    queue_.drain();
  }

  DeviceContext& context_;
  const PrefilterJob& job_;
  const DistanceJob& distances_;
  const PrefilterPlan& plan_;
  const CallContext& call_;
  DeviceArena arena_;
  TaskGroup tasks_;
  Uploader uploader_;
  Downloader downloader_;
  LaunchQueue queue_;
  double* staging_ = nullptr;
  std::uint32_t* busy_blocks_ = nullptr;
  Search search_{};
  const ScheduledCell* cell_schedules_ = nullptr;
  Cells cells_{};
  ScheduledCell* narrowed_ = nullptr;  // null unless the schedules are to be narrowed
  Schedules schedules_{};
  Round round_{};
};

}  // namespace

RunStats run(const PrefilterJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const bool in_halves = job.in_halves[0] != 0 && context.library<HalfProbe>().passed;
  const PrefilterPlan plan(context, job, in_halves, call.resources);
  job.in_halves[0] = in_halves && plan.fits() ? 1 : 0;
  return plan.fits() ? PrefilterSearch(context, job, plan, sink, call).run() : RunStats{};
}

}  // namespace gpustats::cuda
