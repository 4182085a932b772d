#include "knn/cpu/prefilter.h"

#include <numeric>

#include "distance/metrics.h"
#include "platform/system_limits.h"

namespace gpustats::cpu {
namespace {

// With fewer, computing all the distances is as quick.
constexpr std::int64_t kMinPrefilterReferences = 256;
constexpr std::int64_t kMinPrefilterQueries = 64;
// A block of queries and a run of panels share a core's second-level cache.
constexpr std::int64_t kMaxBlockQueries = 384;
constexpr std::int64_t kRunBytes = 128 * kKiB;

template <class Metric>
double exact_distance(const double* a, const double* b, int length, double missing) {
  return distance_between(Metric{}, a, b, length, missing);
}

}  // namespace

void QueryBlock::read(const MatrixView& x, std::int64_t cell, const std::int32_t* rows,
                      std::int64_t count, const PointMaker& maker) {
  cell_ = cell;
  rows_ = rows;
  points_.read(x, rows, count, maker);
  radii_.assign(round_up(count, kGroupPoints), kInfinity);
  thresholds_.assign(radii_.size(), -kFloatInfinity);
  for (std::int64_t query = count; query % kGroupPoints != 0; ++query) abandon(query);
}

bool Prefilter::suits(const DistanceJob& job) {
  const auto& [left, right, layout, arithmetic] = job.problem;
  const std::int64_t columns = prefilter_columns(job);
  if (columns == 0 || columns > FloatFormat::kMaxColumns || left.is_sparse() || right.is_sparse() ||
      left.rows < kMinPrefilterReferences || left.rows > kMaxPrefilterRows ||
      right.rows < kMinPrefilterQueries) {
    return false;
  }
  const std::int64_t bytes = left.rows * (left.columns + 1) * (kBytes<double> + kBytes<float>);
  return bytes < 16 * kMiB || 1.5 * static_cast<double>(bytes) < available_memory("");
}

Prefilter::Prefilter(const DistanceJob& job, const Cells& cells, const CallContext& call)
    : job_(job),
      cells_(cells),
      call_(call),
      kernels_(score_kernels(call.instruction_set)),
      maker_(job),
      members_(cells.references, cells.count, kPanelPoints),
      rows_(members_.rows),
      panels_(members_.first_units.back(), frame().columns),
      values_(new double[rows_.size() * maker_.length()]) {
  Metrics::with_prefilter(job.metric, [&](auto metric) {
    distance_ = exact_distance<decltype(metric)>;
    squared_radius_ = metric.squared_radius;
  });
  const Chunks chunks(panels_.count(), ceil_div(kKiB, maker_.length()));
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    for (std::int64_t panel = chunks.at(chunk).first; panel < chunks.at(chunk).end(); ++panel) {
      const std::int64_t first = panel * kPanelPoints;
      const std::int32_t* rows = &rows_[first];
      const std::int64_t count = std::find(rows, rows + kPanelPoints, -1) - rows;
      copy_rows(job.problem.left, rows, count, &values_[first * maker_.length()]);
      for (std::int64_t i = first; i < first + kPanelPoints; ++i) {
        if (i < first + count) {
          panels_.set(i, &values_[i * maker_.length()], maker_);
        } else {
          panels_.clear(i);
        }
      }
    }
  });
}

void Prefilter::for_each_block(std::int64_t max_queries, const Search& search) const {
  struct Block {
    std::int64_t cell;
    Range members;
  };
  const MatrixView& queries = job_.problem.right;
  TaskGroup tasks(call_, static_cast<double>(queries.rows));
  const std::int64_t size = std::min({max_queries, kMaxBlockQueries,
                                      ceil_div(queries.rows, 4 * std::int64_t{tasks.size()}),
                                      ceil_div(kMiB, maker_.length())});
  std::vector<Block> blocks;
  for (std::int64_t cell = 0; cell < cells_.count; ++cell) {
    const Range members = cells_.queries.of(cell);
    const Chunks chunks(members.count, round_up(size, kGroupPoints));
    for (std::int64_t i = 0; i < chunks.count(); ++i) {
      blocks.push_back({cell, {members.first + chunks.at(i).first, chunks.at(i).count}});
    }
  }
  std::vector<QueryBlock> buffers(tasks.size());
  tasks.run(static_cast<std::int64_t>(blocks.size()), [&](std::int64_t index, int thread) {
    const auto& [cell, members] = blocks[index];
    buffers[thread].read(queries, cell, cells_.queries.rows + members.first, members.count, maker_);
    search(buffers[thread], tasks, thread);
    tasks.checkpoint(static_cast<double>(members.count));
  });
}

void Prefilter::for_each_run(const QueryBlock& block, TaskGroup& tasks,
                             const std::function<void(std::int64_t, Range)>& visit) const {
  const double* gaps = cells_.gaps_from(block.cell_);
  const double* radii = block.radii_.data();
  const auto queries = static_cast<std::int64_t>(block.radii_.size());
  const auto search = [&](std::int64_t cell) {
    const Range panels = members_.units_of(cell);
    const Chunks runs(panels.count, ceil_div(kRunBytes, kBytes<PanelLine> * (frame().columns + 1)));
    for (std::int64_t run = 0; run < runs.count(); ++run) {
      for (std::int64_t first = 0; first < queries; first += kGroupPoints) {
        const double radius = *std::max_element(radii + first, radii + first + kGroupPoints);
        if (radius < 0 || is_beyond(gaps[cell], frame().scale, radius)) continue;
        visit(first, {panels.first + runs.at(run).first, runs.at(run).count});
      }
      tasks.checkpoint();
    }
  };
  search(block.cell_);
  const double radius = *std::max_element(radii, radii + queries);
  std::vector<std::int64_t> others;
  for (std::int64_t cell = 0; cell < cells_.count; ++cell) {
    if (cell != block.cell_ && !is_beyond(gaps[cell], frame().scale, radius))
      others.push_back(cell);
  }
  std::sort(others.begin(), others.end(), [&](auto a, auto b) { return gaps[a] < gaps[b]; });
  for (const std::int64_t cell : others) search(cell);
}

}  // namespace gpustats::cpu
