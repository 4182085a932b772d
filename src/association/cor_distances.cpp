#include "association/cor_distances.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "distance/metrics_transformed.h"
#include "knn/top_k.h"
#include "matrix/inspect.h"

namespace gpustats {
namespace {

// Turns the correlations of a dense or symmetric job into the distances of `shape`.
class OneMinus final : public UnpagedSink {
 public:
  OneMinus(TileShape shape, bool absolute, double missing, Sink& target,
           std::atomic<bool>& no_deviation)
      : shape_(shape),
        absolute_(absolute),
        missing_(missing),
        target_(target),
        no_deviation_(no_deviation) {}

  void store(Range run, const double* values) override {
    store_converted(target_, shape_, run, values, [&](auto /*i*/, auto /*j*/, double r) {
      if (r == kNoDeviationFound && !no_deviation_) no_deviation_ = true;
      return std::isfinite(r) ? Angular::from_correlation(absolute_ ? std::fabs(r) : r) : missing_;
    });
  }

 private:
  TileShape shape_;
  bool absolute_;
  double missing_;
  Sink& target_;
  std::atomic<bool>& no_deviation_;
};

CorMethod method_of_metric(std::string_view metric) {
  if (metric == Bicor::kName) return CorMethod::bicor;
  return metric == Spearman::kName ? CorMethod::spearman : CorMethod::pearson;
}

// The correlations of a job's points, which are its rows. `max_missing` is at least 1, so that the
// pairwise statistic is used even for operands that have no missing value.
Correlations correlations_of_rows(const DistanceJob& job, const CallContext& call) {
  const auto& [left, right, layout, arithmetic] = job.problem;
  const auto observations = static_cast<std::int32_t>(left.columns);
  return {{left.transposed(), right.transposed(), left.same_as(right), nullptr, observations},
          method_of_metric(job.metric),
          plain_params(job.missing, observations),
          std::max({max_missing_in_a_row(left, call), max_missing_in_a_row(right, call), 1}),
          DType::float64};
}

}  // namespace

RunStats CorDistances::one_minus(std::string_view metric, const CorrelationColumns& prepared,
                                 const AssociationJob& job, Sink& sink,
                                 const CallContext& call) const {
  const TileShape shape{job.problem.left.rows, job.problem.right.rows,
                        job.problem.layout != Layout::dense};
  OneMinus converter(shape, metric == AbsCorrelation::kName, job.params.missing, sink,
                     no_deviation_);
  RunStats stats = prepared.run(device_, job, converter, call);
  stats.path = ComputePath::doubles;
  return stats;
}

RunStats CorDistances::run(const DistanceJob& job, Sink& sink, const CallContext& call) const {
  const Correlations wanted = correlations_of_rows(job, call);
  const CorrelationColumns prepared(wanted, call);
  const Layout layout = job.problem.layout == Layout::dense ? Layout::dense : Layout::symmetric;
  return one_minus(job.metric, prepared, wanted.job(prepared.x(), prepared.y(), layout), sink,
                   call);
}

RunStats CorDistances::run(const NeighbourJob& job, Sink& sink, const CallContext& call) const {
  const Correlations wanted = correlations_of_rows(job.distances, call);
  const CorrelationColumns prepared(wanted, call);
  const AssociationJob all = wanted.job(prepared.x(), prepared.y(), Layout::dense);
  const auto columns = [&](Range queries, Sink& scores, const CallContext& stage) {
    return one_minus(job.distances.metric, prepared, all.for_columns(queries), scores, stage);
  };
  return top_k_on_host(job.top_k(), columns, sink, call);
}

RunStats CorDistances::run(const HclustJob& job, Sink& sink, const CallContext& call) const {
  const std::int64_t size = job.distances.shape().size();
  HostBuffer<double> packed(size);
  RunStats stats = run(job.distances.job, packed.sink(), SubProgress(call, 0, 0.5).call());
  HclustJob merging = job;
  merging.distances =
      DistanceSource::from_dist(job.distances.points, host_matrix(packed.data(), size, 1));
  stats.add(device_.run(merging, sink, SubProgress(call, 0.5, 1).call()));
  return stats;
}

}  // namespace gpustats
