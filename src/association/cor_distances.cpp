#include "association/cor_distances.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "association/correlation_columns.h"
#include "distance/metrics_transformed.h"
#include "knn/top_k.h"
#include "matrix/inspect.h"

namespace gpustats {
namespace {

// Turns the correlations of a dense or symmetric job into the distances of `shape`.
class OneLess final : public UnpagedSink {
 public:
  OneLess(TileShape shape, double missing, Sink& target, std::atomic<bool>& no_deviation)
      : shape_(shape), missing_(missing), target_(target), no_deviation_(no_deviation) {}

  void store(Range run, const double* values) override {
    std::vector<double> distances;
    for_each_column(
        run, values, shape_.rows, [&](std::int64_t column, Range rows, const double* r) {
          const std::int64_t first = std::max(rows.first, shape_.top(column));
          if (first >= rows.end()) return;
          distances.assign(r + (first - rows.first), r + rows.count);
          for (double& element : distances) {
            if (element == kNoDeviationFound && !no_deviation_) no_deviation_ = true;
            element = std::isfinite(element) ? Angular::from_correlation(element) : missing_;
          }
          target_.store({shape_.offset(first, column), rows.end() - first}, distances.data());
        });
  }

 private:
  TileShape shape_;
  double missing_;
  Sink& target_;
  std::atomic<bool>& no_deviation_;
};

// The job's rows are the variables.
Correlations correlations_of_rows(const DistanceJob& job, const CallContext& call) {
  const auto& [left, right, layout, arithmetic] = job.problem;
  const auto observations = static_cast<std::int32_t>(left.columns);
  return {
      {left.transposed(), right.transposed(), left.same_as(right), nullptr, observations},
      std::string_view(job.metric) == Spearman::kName ? CorMethod::spearman : CorMethod::pearson,
      plain_params(job.missing, observations),
      std::max({max_missing_in_a_row(left, call), max_missing_in_a_row(right, call), 1}),
      DType::float64};
}

}  // namespace

RunStats PairwiseDistances::one_less(const AssociationJob& job, Sink& sink,
                                     const CallContext& call) {
  const TileShape shape{job.problem.left.rows, job.problem.right.rows,
                        job.problem.layout != Layout::dense};
  OneLess converter(shape, job.params.missing, sink, no_deviation_);
  RunStats stats = inner_.associations(job, converter, call);
  stats.path = ComputePath::doubles;
  return stats;
}

RunStats PairwiseDistances::distances(const DistanceJob& job, Sink& sink, const CallContext& call) {
  const Correlations wanted = correlations_of_rows(job, call);
  const PreparedColumns prepared = wanted.prepared(call);
  const Layout layout = job.problem.layout == Layout::dense ? Layout::dense : Layout::symmetric;
  return one_less(wanted.job(prepared.x(), prepared.y(), layout), sink, call);
}

RunStats PairwiseDistances::neighbours(const NeighbourJob& job, Sink& sink,
                                       const CallContext& call) {
  const Correlations wanted = correlations_of_rows(job.distances, call);
  const PreparedColumns prepared = wanted.prepared(call);
  const AssociationJob all = wanted.job(prepared.x(), prepared.y(), Layout::dense);
  const auto columns = [&](Range queries, Sink& scores, const CallContext& subprogress) {
    return one_less(all.for_columns(queries), scores, subprogress);
  };
  return top_k_on_host(top_k_of(job), columns, sink, call);
}

RunStats PairwiseDistances::linkage(const HclustJob& job, Sink& sink, const CallContext& call) {
  Buffer<double> given(job.shape().size());
  RunStats stats = distances(job.distances, given.sink(), SubProgress(call, 0, 0.5).call());
  const HclustJob merging{
      {}, host_matrix(given.data(), job.shape().size(), 1), job.points, job.sizes, job.linkage};
  stats.add(inner_.linkage(merging, sink, SubProgress(call, 0.5, 1).call()));
  return stats;
}

}  // namespace gpustats
