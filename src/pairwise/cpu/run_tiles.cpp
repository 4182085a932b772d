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
constexpr std::int64_t kMostScratchBytes = 128 * kMiB;
constexpr std::int32_t kMostExactFloat = 1 << 24;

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
    return (2 * kSlabDepth + 1 + kMostPlanes * edge) * edge * kBytes<double>;
  }

  [[nodiscard]] Scratch of(int worker) const {
    double* left = lines_[worker * bytes_per_thread(edge_) / kBytes<CacheLine>].values;
    double* right = left + edge_ * kSlabDepth;
    double* column = right + edge_ * kSlabDepth;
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
Tiling choose_tiling(const Pairing& job, Edges edges, int threads) {
  const std::int64_t rows = job.left.rows;
  const std::int64_t columns = job.right.rows;
  std::int64_t edge = std::min(edges.most, round_up(std::max(rows, columns), kEdgeStep));
  for (; edge > edges.least; edge = edge > kEdgeStep ? edge - kEdgeStep : edge / 2) {
    const std::int64_t down = ceil_div(rows, edge);
    const std::int64_t tiles =
        job.layout == Layout::dense ? down * ceil_div(columns, edge) : down * (down + 1) / 2;
    const bool balanced = threads == 1 || tiles >= kTilesPerThread * threads;
    if (balanced && threads * ScratchSpace::bytes_per_thread(edge) <= kMostScratchBytes) break;
  }
  return {rows, columns, job.layout, edge, edge};
}

void check_on_host(const Pairing& job) {
  if (job.left.place != Place::host || job.right.place != Place::host) {
    throw Error(Failure::argument, "The CPU cannot read an operand that is on the GPU.");
  }
}

template <class Kernel>
Report run_tiles(const Pairing& job, Edges edges, Sink& sink, const Call& call, Kernel kernel) {
  check_on_host(job);
  const Tiling tiling = choose_tiling(job, edges, call.resources.threads);
  Team team(call, static_cast<double>(tiling.cells()) * static_cast<double>(job.depth()));
  Report report{};

  // Tiles that run together share pages, and would queue for each one's first touch.
  Stopwatch stage;
  const std::int64_t size = job.cells().size();
  const Pieces pages(size, values_per_touch(size, team.size()), sink.page_phase());
  team.run(pages.count(), [&](std::int64_t page, int /*worker*/) { sink.prepare(pages.at(page)); });
  const ScratchSpace scratch(round_up(tiling.tile_rows, kEdgeStep), team.size());
  report.setup = stage.seconds();

  stage.restart();
  std::atomic<bool> saw_non_finite{false};
  team.run(tiling.count(), [&](std::int64_t index, int worker) {
    const Tile tile = tiling.at(index);
    if (tile.cells.size() == 0) return;
    if (!kernel(TileWork{tile, scratch.of(worker), sink, team})) saw_non_finite = true;
  });
  report.compute = stage.seconds();
  report.saw_non_finite = saw_non_finite ? 1 : 0;
  return report;
}

// Whether floats, at twice the lanes, find the same sums: whole numbers that stay within 2^24.
bool floats_are_exact(const DistanceJob& job, const Call& call) {
  const Pairing& pairing = job.pairing;
  check_on_host(pairing);
  const auto columns = static_cast<double>(pairing.depth());
  const bool repays_scan = std::min(pairing.left.rows, pairing.right.rows) >= 96 && columns >= 16;
  bool exact = false;
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    using Metric = decltype(metric);
    if constexpr (Metric::kSingle == Single::rounded && Metric::kReduction != Reduction::none) {
      // Dropped columns are counted in a float too.
      if (!repays_scan || pairing.depth() > kMostExactFloat) return;
      Team team(call);
      const Survey survey = survey_all(pairing, team);
      if (!survey.whole || std::max(survey.highest, -survey.lowest) > kMostExactFloat) return;
      const auto span =
          static_cast<double>(std::max(survey.highest, survey.lowest) - survey.lowest);
      // No sum passes that of two rows that are the span apart in each column.
      exact = Metric::doubtful_sum(span, columns) <= kMostExactFloat;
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

Report CpuBackend::distances(const DistanceJob& job, Sink& sink, const Call& call) {
  const bool narrows = job.pairing.arithmetic == Element::float64 && floats_are_exact(job, call);
  Report report = run_tiles(job.pairing, kPackedEdges, sink, call, [&](const TileWork& work) {
    return kernels_->distances(job, narrows, work);
  });
  Metrics::with(job.metric, [&](auto metric) {
    if (metric.kSingle == Single::paired) report.detour = Detour::doubles;
  });
  if (narrows) report.detour = Detour::integers;
  return report;
}

Report CpuBackend::product(const Pairing& job, Sink& sink, const Call& call) {
  return run_tiles(job, kPackedEdges, sink, call,
                   [&](const TileWork& work) { return kernels_->product(job, work); });
}

Report CpuBackend::neighbours(const NeighbourJob& job, Sink& sink, const Call& call) {
  const auto columns = [&](Range queries, Sink& scores, const Call& stage) {
    return distances(job.distances.for_columns(queries), scores, stage);
  };
  return select_on_host(selection_of(job), columns, sink, call);
}

Report CpuBackend::linkage(const LinkageJob& job, Sink& sink, const Call& call) {
  return agglomerate(*this, job, sink, call);
}

Report CpuBackend::associations(const AssociationJob& job, Sink& sink, const Call& call) {
  if (job.measure == Measure::inner_product) {
    BoundingSink bounded(sink);
    return product(job.pairing, bounded, call);
  }
  return run_tiles(job.observations(), kMeasuredEdges, sink, call, [&](const TileWork& work) {
    measure_tile(job, *kernels_, work);
    return true;
  });
}

Report CpuBackend::strong_cells(const StrongJob& job, Sink& sink, const Call& call) {
  if (job.top == 0) {
    ThresholdSink filter(job, sink);
    return associations(job.correlations, filter, call);
  }
  const auto columns = [&](Range queries, Sink& scores, const Call& stage) {
    return associations(job.correlations.for_columns(queries), scores, stage);
  };
  return select_on_host(selection_of(job), columns, sink, call);
}

}  // namespace gpustats::cpu
