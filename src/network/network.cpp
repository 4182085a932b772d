#include "network/network.h"

#include <exception>
#include <vector>

#include "association/correlation_columns.h"
#include "pairwise/symmetric.h"

namespace gpustats {
namespace {

template <class Job>
RunStats run_on_correlations(const Device& device, const Correlations& wanted, Job& job, Sink& sink,
                             const CallContext& call) {
  const CorrelationColumns prepared(wanted, call);
  require_invariant(prepared.is_held(), "a network's prepared columns are held");
  job.correlations = wanted.job(prepared.x(), prepared.x(), Layout::dense);
  RunStats stats = prepared.stats();
  stats.add(device.run(job, sink, call));
  return with_arithmetic(stats, job.correlations.problem.arithmetic);
}

class MissingAdjacency : public std::exception {};

// Runs an HclustJob on the distances of a TomJob, as a JobRunner.
struct OverlapClustering {
  const Device& device;
  const Correlations& wanted;
  const TomJob& overlaps;

  RunStats run(const HclustJob& clustering, Sink& sink, const CallContext& call) const {
    TomJob job = overlaps;
    job.linkage = clustering.linkage;
    job.sizes = clustering.sizes;
    const RunStats stats = run_on_correlations(device, wanted, job, sink, call);
    if (job.has_missing()) throw MissingAdjacency();
    return stats;
  }
};

}  // namespace

RunStats compute_connectivities(const Device& device, const Correlations& wanted,
                                ConnectivityJob job, const CallContext& call) {
  NoSink none;
  return run_on_correlations(device, wanted, job, none, call);
}

RunStats compute_tom(const Device& device, const Correlations& wanted, TomJob job,
                     MemorySink& result, const CallContext& call) {
  const RunStats stats = run_on_correlations(device, wanted, job, result, call);
  if (job.output == TomOutput::similarity && stats.mirrored == 0 && !job.has_missing())
    mirror(result.values(), job.genes(), SubProgress(call, 1, 1).call());
  return with_arithmetic(stats, job.arithmetic);
}

RunStats compute_tom_tree(const Device& device, const Correlations& wanted, TomJob job,
                          const Tree& tree, const CallContext& call) {
  const std::int64_t genes = wanted.inputs.x.columns;
  const std::vector<double> sizes(genes, 1);
  const HclustJob clustering{
      DistanceSource::from_dist(genes, {}), sizes.data(), {LinkageMethod::average, 0, 0}};
  try {
    const HclustResult found =
        compute_hclust(OverlapClustering{device, wanted, job}, clustering, tree, call);
    require_invariant(found.failed_index < 0, "overlaps are finite");
    return with_arithmetic(found.stats, job.arithmetic);
  } catch (const MissingAdjacency&) {
    return {};
  }
}

}  // namespace gpustats
