#include <algorithm>

#include "association/cuda/associations.h"
#include "hclust/cuda/hclust.h"
#include "network/cuda/kernels.h"
#include "network/cuda/network.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"

// Topological overlaps on the GPU. It holds their packed triangle, and beside that in turn the
// square matrix of adjacencies and whatever the output needs.
namespace gpustats::cuda {
namespace {

// A tile's product must fill the GPU several times over, or its last thread blocks cost much. Half
// of a square of this edge is wasted in each strip.
constexpr std::int64_t kOverlapStripColumns = 1024;

// Returns with no overlap written if job.has_missing().
template <class Real>
RunStats write_overlaps(const TomJob& job, double* packed, DeviceContext& context,
                        const CallContext& call) {
  const std::int64_t genes = job.genes();
  cudaStream_t stream = context.compute_stream();
  DeviceArena arena(context, call.resources);
  auto* adjacencies = arena.allocate_or_throw<Real>(genes * genes);
  auto* connectivities = arena.allocate_or_throw<double>(genes);

  const StatisticKernel statistic(context, job.correlations, call);
  const TileConsumer keep = [&](const Tile& tile, const double* correlations) {
    for_each_index(WriteAdjacencies<Real>{tile, correlations, job.rules, adjacencies},
                   tile.shape.size(), stream);
  };
  RunStats stats =
      statistic.with_setup(run_pipeline(context, job.correlations.problem, statistic.kernel(), keep,
                                        SubProgress(call, 0, TomJob::kAdjacenciesDone).call()));
  for_each_index(SumAdjacencies<Real>{adjacencies, genes, connectivities}, genes, stream);
  read_back(context, connectivities, genes, job.connectivities.data);
  if (job.has_missing()) return stats;

  TileKernel product = product_kernel(context, job.arithmetic, genes);
  product.strip_columns = kOverlapStripColumns;
  product.max_elements = 4 * kMaxTileElements;
  const TileConsumer finish = [&](const Tile& tile, const double* products) {
    for_each_index(WriteOverlaps<Real>{tile, products, adjacencies, connectivities, job.rules,
                                       job.output != TomOutput::similarity, packed},
                   tile.shape.size(), stream);
  };
  const MatrixView a = on_device(host_matrix(nullptr, genes, genes), adjacencies, job.arithmetic);
  stats.add(run_pipeline(context, {a, a, Layout::symmetric, job.arithmetic}, product, finish,
                         SubProgress(call, TomJob::kAdjacenciesDone, job.overlaps_done()).call()));
  return stats;
}

RunStats download_overlaps(const TomJob& job, const double* packed, DeviceContext& context,
                           Sink& sink, const CallContext& call) {
  DeviceArena arena(context, call.resources);
  const double* values = packed;
  std::int64_t size = job.triangle().size();
  if (job.output == TomOutput::similarity) {
    size = job.genes() * job.genes();
    auto* square = arena.allocate_or_throw<double>(size);
    for_each_index(UnpackOverlaps{job.triangle(), packed, square}, size, context.compute_stream());
    check(cudaStreamSynchronize(context.compute_stream()), "compute on the GPU");
    values = square;
  }
  TaskGroup tasks(call);
  Downloader downloader(context, tasks, sink);
  downloader.copy_structs(values, {0, size});
  RunStats stats{0, 0, 0, downloader.seconds()};
  stats.mirrored = 1;
  return stats;
}

}  // namespace

RunStats run(const TomJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  context.library<Blas>();
  const std::int64_t size = job.triangle().size();
  const bool single = job.arithmetic == DType::float32;
  // The square matrix takes the room of this many triangles.
  const std::int64_t triangles = single && job.output != TomOutput::similarity ? 1 : 2;
  context.require_memory((1 + triangles) * size * kBytes<double>, call.resources);
  DeviceArena arena(context, call.resources);
  auto* packed = arena.allocate<double>(size);
  RunStats stats = single ? write_overlaps<float>(job, packed, context, call)
                          : write_overlaps<double>(job, packed, context, call);
  if (job.has_missing()) return stats;

  SubProgress ending(call, job.overlaps_done(), 1);
  const MatrixView distances = on_device(host_matrix(nullptr, size, 1), packed, DType::float64);
  stats.add(job.output == TomOutput::tree
                ? run(job.clustering(distances), context, sink, ending.call())
                : download_overlaps(job, packed, context, sink, ending.call()));
  return stats;
}

}  // namespace gpustats::cuda
