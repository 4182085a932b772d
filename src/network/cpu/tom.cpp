#include <algorithm>
#include <cmath>
#include <vector>

#include "base/sums.h"
#include "network/job.h"
#include "pairwise/job.h"
#include "pairwise/symmetric.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

// Topological overlaps on the CPU, which holds the square matrix of adjacencies.
namespace gpustats {
namespace {

// Takes a symmetric result. For the elements below the diagonal, it stores
// `convert(i, j, value)` in `target`, which has this shape. If that is square, its diagonal gets
// `diagonal`, and the elements above it are left for mirror().
template <class Convert>
class LowerTriangleSink final : public Sink {
 public:
  LowerTriangleSink(Sink& target, TileShape shape, double diagonal, Convert convert)
      : target_(target), shape_(shape), diagonal_(diagonal), convert_(convert) {}

  [[nodiscard]] std::int64_t page_phase() const override { return target_.page_phase(); }
  void prefault(Range range) override {
    const std::int64_t end = std::min(range.end(), shape_.size());
    if (range.first < end) target_.prefault({range.first, end - range.first});
  }

  void store(Range run, const double* values) override {
    store_converted(target_, shape_, run, values, [&](auto i, auto j, double value) {
      return i > j ? convert_(i, j, value) : diagonal_;
    });
  }

 private:
  Sink& target_;
  TileShape shape_;
  double diagonal_;
  Convert convert_;
};

RunStats write_adjacencies(const TomJob& job, HostBuffer<double>& adjacencies,
                           const CallContext& call) {
  const std::int64_t genes = job.genes();
  AssociationJob lower = job.correlations;
  lower.problem.layout = Layout::symmetric;
  LowerTriangleSink sink(adjacencies.sink(), lower.problem.shape(), 0,
                         [&](auto /*i*/, auto /*j*/, double r) { return job.rules.adjacency(r); });
  const RunStats stats = run_on_cpu(lower, sink, call);
  SubProgress ending(call, 1, 1);
  mirror(adjacencies.data(), genes, ending.call());
  TaskGroup(ending.call()).run(genes, [&](std::int64_t gene, int /*thread*/) {
    const double* column = adjacencies.data() + gene * genes;
    job.connectivities[gene] = sum_of(genes, [&](std::int64_t i) { return std::fabs(column[i]); });
  });
  return stats;
}

// Sends the lower triangle of the similarities, or the distances. Returns with nothing sent if
// job.has_missing().
RunStats send_overlaps(const TomJob& job, Sink& target, const CallContext& call) {
  const std::int64_t genes = job.genes();
  HostBuffer<double> adjacencies(genes * genes);
  RunStats stats =
      write_adjacencies(job, adjacencies, SubProgress(call, 0, TomJob::kAdjacenciesDone).call());
  if (job.has_missing()) return stats;

  const bool packed = job.output != TomOutput::similarity;
  const double* k = job.connectivities.data;
  LowerTriangleSink sink(target, {genes, genes, packed}, 1, [&](auto i, auto j, double products) {
    const double overlap =
        job.rules.overlap(products, adjacencies.data()[j * genes + i], k[i], k[j]);
    return packed ? 1 - overlap : overlap;
  });
  const MatrixView a = host_matrix(adjacencies.data(), genes, genes);
  stats.add(run_on_cpu(ProductJob{{a, a, Layout::symmetric, job.arithmetic}}, sink,
                       SubProgress(call, TomJob::kAdjacenciesDone, job.overlaps_done()).call()));
  return stats;
}

}  // namespace

RunStats run_on_cpu(const TomJob& job, Sink& sink, const CallContext& call) {
  if (job.output != TomOutput::tree) return send_overlaps(job, sink, call);
  const std::int64_t size = job.triangle().size();
  HostBuffer<double> distances(size);
  RunStats stats = send_overlaps(job, distances.sink(), call);
  if (job.has_missing()) return stats;
  stats.add(run_on_cpu(job.clustering(host_matrix(distances.data(), size, 1)), sink,
                       SubProgress(call, job.overlaps_done(), 1).call()));
  return stats;
}

}  // namespace gpustats
