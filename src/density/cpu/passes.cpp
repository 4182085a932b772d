#include <algorithm>
#include <atomic>
#include <vector>

#include "density/job.h"
#include "distance/cpu/for_each_tile.h"
#include "distance/cpu/scan_rows.h"
#include "knn/cpu/prefilter.h"
#include "knn/top_k.h"
#include "matrix/inspect.h"

// The jobs of density/job.h on the CPU.
namespace gpustats {
namespace {

// Calls `visit(i, j, distance)` for each pair of a tile, with the indices of the whole matrix.
template <class Visit>
void for_each_pair(const Tile& tile, const double* values, Visit visit) {
  for (std::int64_t j = 0; j < tile.shape.columns; ++j) {
    for (std::int64_t i = tile.shape.top(j); i < tile.shape.rows; ++i) {
      visit(tile.first_row + i, tile.first_column + j, *values++);
    }
  }
}

// A RadiusJob with the prefilter of the neighbour search, for points whose values are all finite.
RunStats select_with_prefilter(const RadiusJob& job, Sink& sink, const CallContext& call) {
  const Stopwatch stopwatch;
  const OwnedCells cells(job.distances.job, kCpuCellSize, SubProgress(call, 0, 0).call());
  const cpu::Prefilter prefilter(job.distances.job, cells.get(), call);
  const std::int64_t points = job.distances.points;
  std::atomic<std::int64_t> sent{0};
  prefilter.for_each_block(points, [&](cpu::QueryBlock& block, TaskGroup& tasks, int /*thread*/) {
    for (std::int64_t query = 0; query < block.size(); ++query) {
      block.lower_radius(query, prefilter.radius_of(job.radius));
    }
    std::vector<double> offsets;
    const auto send = [&] {
      const auto count = static_cast<std::int64_t>(offsets.size());
      if (count > 0) sink.store({sent.fetch_add(count), count}, offsets.data());
      offsets.clear();
    };
    prefilter.scan(block, tasks, [&](std::int64_t query, const Candidate& candidate) {
      const std::int64_t i = prefilter.row_at(candidate.position);
      const std::int64_t j = block.row(query);
      if (i <= j || prefilter.distance(block, query, candidate.position) > job.radius) return;
      offsets.push_back(static_cast<double>(j * points + i));
      if (static_cast<std::int64_t>(offsets.size()) == kPageValues) send();
    });
    send();
  });
  job.faulty_point[0] = 0;
  return {0, 0, stopwatch.seconds()};
}

}  // namespace

RunStats run_on_cpu(const RadiusJob& job, Sink& sink, const CallContext& call) {
  if (job.distances.kind == DistanceSource::Kind::points &&
      cpu::Prefilter::suits(job.distances.job) &&
      all_finite(job.distances.job.problem.left, call)) {
    return select_with_prefilter(job, sink, call);
  }
  std::atomic<std::int64_t> sent{0};
  std::atomic<std::int64_t> faulty_point{0};
  const auto select = [&](const Tile& tile, const double* values, int /*thread*/) {
    std::vector<double> offsets;
    for_each_pair(tile, values, [&, radius = job.radius](auto i, auto j, double distance) {
      if (distance > radius) return;
      if (is_number(distance)) {
        offsets.push_back(static_cast<double>(j * job.distances.points + i));
      } else {
        faulty_point = j + 1;
      }
    });
    const auto count = static_cast<std::int64_t>(offsets.size());
    if (count > 0) sink.store({sent.fetch_add(count), count}, offsets.data());
  };
  const RunStats stats = cpu::for_each_tile(job.distances, select, call);
  job.faulty_point[0] = static_cast<std::int32_t>(faulty_point);
  return stats;
}

// Each thread keeps its own lightest edges.
RunStats run_on_cpu(const LightestEdgesJob& job, Sink& /*sink*/, const CallContext& call) {
  std::vector<std::vector<EdgeKey>> found(call.resources.threads);
  std::atomic<std::int64_t> faulty_point{0};
  const auto search = [&](const Tile& tile, const double* values, int thread) {
    found[thread].resize(job.lightest.size, kNoEdge);
    EdgeKey* lightest = found[thread].data();
    for_each_pair(tile, values, [&, graph = job.graph](auto i, auto j, double distance) {
      if (ReachabilityGraph::is_faulty(distance)) faulty_point = j + 1;
      if (graph.components[i] == graph.components[j]) return;
      const EdgeKey edge = graph.edge(i, j, distance);
      for (const std::int32_t component : {graph.components[i], graph.components[j]}) {
        if (edge.before(lightest[component])) lightest[component] = edge;
      }
    });
  };
  const RunStats stats = cpu::for_each_tile(job.distances, search, call);
  std::fill_n(job.lightest.data, job.lightest.size, kNoEdge);
  for (const std::vector<EdgeKey>& edges : found) {
    std::transform(edges.begin(), edges.end(), job.lightest.data, job.lightest.data,
                   [](const EdgeKey& a, const EdgeKey& b) { return a.before(b) ? a : b; });
  }
  job.faulty_point[0] = static_cast<std::int32_t>(faulty_point);
  return stats;
}

RunStats run_on_cpu(const StoredNeighbourJob& job, Sink& sink, const CallContext& call) {
  const std::int64_t points = job.distances.points;
  const auto columns = [&](Range queries, Sink& scores, const CallContext& batch_call) {
    const auto send = [&](const SquareBlock& block, TaskGroup& /*tasks*/) {
      const std::int64_t end = std::min(block.columns.end(), queries.end());
      for (std::int64_t j = std::max(block.columns.first, queries.first); j < end; ++j) {
        scores.store({(j - queries.first) * points + block.rows.first, block.rows.count},
                     block.column(j));
      }
    };
    return cpu::scan_rows(job.distances, send, batch_call);
  };
  const TopK top_k{{points, points, false}, job.count, Scores::distances, kNotANumber<double>};
  return top_k_on_host(top_k, columns, sink, call);
}

}  // namespace gpustats
