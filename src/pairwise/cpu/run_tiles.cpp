#include "pairwise/cpu/run_tiles.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>

#include "association/cpu/associations.h"
#include "base/error.h"
#include "base/numeric.h"
#include "base/stopwatch.h"
#include "distance/metrics.h"
#include "hclust/cpu/agglomerate.h"
#include "knn/top_k.h"
#include "matrix/integer_range.h"
#include "pairwise/cpu/kernels.h"

namespace gpustats::cpu {
namespace {

constexpr std::int64_t kTilesPerThread = 4;
constexpr std::int64_t kMaxScratchBytes = 128 * kMiB;
constexpr std::int32_t kMaxExactFloat = 1 << 24;

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported;
#ifdef GPUSTATS_X86_KERNELS
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    supported.push_back(&kAvx512Kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    supported.push_back(&kAvx2Kernels);
  }
#endif
  supported.push_back(&kPortableKernels);
  return supported;
}

const Kernels* find_kernels(const std::string& name) {
  for (const Kernels* kernels : supported_kernels()) {
    if (name == kernels->name) return kernels;
  }
  throw Error(Failure::argument, "This processor does not run " + name + ".");
}

// Every thread's Scratch. It is left untouched, so what a job does not use costs no memory.
class ScratchSpace {
 public:
  ScratchSpace(std::int64_t edge, int threads)
      : edge_(edge), lines_(new CacheLine[threads * bytes_per_thread(edge) / kBytes<CacheLine>]) {}

  static std::int64_t bytes_per_thread(std::int64_t edge) {
    return (2 * kKTileSize + 1 + kMaxPlanes * edge) * edge * kBytes<double>;
  }

  [[nodiscard]] Scratch of(int thread) const {
    double* left = lines_[thread * bytes_per_thread(edge_) / kBytes<CacheLine>].values;
    double* right = left + edge_ * kKTileSize;
    double* column = right + edge_ * kKTileSize;
    return {left, right, column + edge_, column};
  }

 private:
  struct alignas(64) CacheLine {
    double values[8];
  };

  std::int64_t edge_;
  std::unique_ptr<CacheLine[]> lines_;
};

// The least and the greatest edge of a tile.
struct Edges {
  std::int64_t least;
  std::int64_t most;
};

// Larger tiles spend less of their time packing, until they spill from the caches.
constexpr Edges kPackedEdges{kEdgeStep, 8 * kEdgeStep};
// A measure reads whole records, and one pair may be work enough for a thread.
constexpr Edges kMeasuredEdges{1, 2 * kEdgeStep};

// The largest square tiles that still give every thread several.
Tiling choose_tiling(const PairwiseProblem& job, Edges edges, int threads) {
  const std::int64_t rows = job.left.rows;
  const std::int64_t columns = job.right.rows;
  std::int64_t edge = std::min(edges.most, round_up(std::max(rows, columns), kEdgeStep));
  for (; edge > edges.least; edge = edge > kEdgeStep ? edge - kEdgeStep : edge / 2) {
    const std::int64_t down = ceil_div(rows, edge);
    const std::int64_t tiles =
        job.layout == Layout::dense ? down * ceil_div(columns, edge) : down * (down + 1) / 2;
    const bool balanced = threads == 1 || tiles >= kTilesPerThread * threads;
    if (balanced && threads * ScratchSpace::bytes_per_thread(edge) <= kMaxScratchBytes) break;
  }
  return {rows, columns, job.layout, edge, edge};
}

void check_on_host(const PairwiseProblem& job) {
  if (job.left.space != MemorySpace::host || job.right.space != MemorySpace::host) {
    throw Error(Failure::argument, "The CPU cannot read an operand that is on the GPU.");
  }
}

template <class Kernel>
RunStats run_tiles(const PairwiseProblem& job, Edges edges, Sink& sink, const CallContext& call,
                   Kernel kernel) {
  check_on_host(job);
  const Tiling tiling = choose_tiling(job, edges, call.resources.threads);
  TaskGroup tasks(call, static_cast<double>(tiling.size()) * static_cast<double>(job.inner_dim()));
  RunStats stats{};

  // Tiles that run together share pages, and would queue for each one's first touch.
  Stopwatch stopwatch;
  const std::int64_t size = job.shape().size();
  const Chunks pages(size, values_per_touch(size, tasks.size()), sink.page_phase());
  tasks.run(pages.count(),
            [&](std::int64_t page, int /*thread*/) { sink.prepare(pages.at(page)); });
  const ScratchSpace scratch(round_up(tiling.tile_rows, kEdgeStep), tasks.size());
  stats.setup = stopwatch.seconds();

  stopwatch.restart();
  std::atomic<bool> saw_non_finite{false};
  tasks.run(tiling.count(), [&](std::int64_t index, int thread) {
    const Tile tile = tiling.at(index);
    if (tile.shape.size() == 0) return;
    if (!kernel(TileWork{tile, scratch.of(thread), sink, tasks})) saw_non_finite = true;
  });
  stats.compute = stopwatch.seconds();
  stats.saw_non_finite = saw_non_finite ? 1 : 0;
  return stats;
}

// Whether floats, at twice the lanes, find the same sums: whole numbers that stay within 2^24.
bool floats_are_exact(const DistanceJob& job, const CallContext& call) {
  const PairwiseProblem& problem = job.problem;
  check_on_host(problem);
  const auto columns = static_cast<double>(problem.inner_dim());
  const bool worth_inspecting =
      std::min(problem.left.rows, problem.right.rows) >= 96 && columns >= 16;
  bool exact = false;
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    using Metric = decltype(metric);
    if constexpr (Metric::kSingle == SinglePrecision::rounded &&
                  Metric::kIntegerSum != IntegerSum::none) {
      // Dropped columns are counted in a float too.
      if (!worth_inspecting || problem.inner_dim() > kMaxExactFloat) return;
      TaskGroup tasks(call);
      const IntegerRange integers = integer_range(problem, tasks);
      if (!integers.all_integers || std::max(integers.highest, -integers.lowest) > kMaxExactFloat)
        return;
      const auto span =
          static_cast<double>(std::max(integers.highest, integers.lowest) - integers.lowest);
      // No sum passes that of two rows that are the span apart in each column.
      exact = Metric::min_reliable_sum(span, columns) <= kMaxExactFloat;
    }
  });
  return exact;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* kernels : supported_kernels()) names.emplace_back(kernels->name);
  return names;
}

CpuBackend::CpuBackend(const std::string& instruction_set)
    : kernels_(find_kernels(instruction_set)) {}

RunStats CpuBackend::distances(const DistanceJob& job, Sink& sink, const CallContext& call) {
  const bool narrows = job.problem.arithmetic == DType::float64 && floats_are_exact(job, call);
  RunStats stats = run_tiles(job.problem, kPackedEdges, sink, call, [&](const TileWork& work) {
    return kernels_->distances(job, narrows, work);
  });
  Metrics::with(job.metric, [&](auto metric) {
    if (metric.kSingle == SinglePrecision::paired) stats.path = ComputePath::doubles;
  });
  if (narrows) stats.path = ComputePath::integers;
  return stats;
}

RunStats CpuBackend::product(const PairwiseProblem& job, Sink& sink, const CallContext& call) {
  return run_tiles(job, kPackedEdges, sink, call,
                   [&](const TileWork& work) { return kernels_->product(job, work); });
}

RunStats CpuBackend::neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  const auto columns = [&](Range queries, Sink& scores, const CallContext& subprogress) {
    return distances(job.distances.for_columns(queries), scores, subprogress);
  };
  return top_k_on_host(top_k_of(job), columns, sink, call);
}

RunStats CpuBackend::linkage(const HclustJob& job, Sink& sink, const CallContext& call) {
  return agglomerate(*this, job, sink, call);
}

RunStats CpuBackend::associations(const AssociationJob& job, Sink& sink, const CallContext& call) {
  if (job.statistic == PairStatistic::inner_product) {
    ClampingSink clamped(sink);
    return product(job.problem, clamped, call);
  }
  return run_tiles(job.observations(), kMeasuredEdges, sink, call, [&](const TileWork& work) {
    statistic_tile(job, *kernels_, work);
    return true;
  });
}

RunStats CpuBackend::cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) {
  if (job.top == 0) {
    ThresholdSink filter(job, sink);
    return associations(job.correlations, filter, call);
  }
  const auto columns = [&](Range queries, Sink& scores, const CallContext& subprogress) {
    return associations(job.correlations.for_columns(queries), scores, subprogress);
  };
  return top_k_on_host(top_k_of(job), columns, sink, call);
}

}  // namespace gpustats::cpu
