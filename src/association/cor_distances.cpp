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

// Turns the correlations of a dense or symmetric job into the distances of `cells`.
class OneLess final : public UnpagedSink {
 public:
  OneLess(Cells cells, double missing, Sink& target, std::atomic<bool>& no_deviation)
      : cells_(cells), missing_(missing), target_(target), no_deviation_(no_deviation) {}

  void store(Range run, const double* values) override {
    std::vector<double> distances;
    for_each_column(
        run, values, cells_.rows, [&](std::int64_t column, Range rows, const double* r) {
          const std::int64_t first = std::max(rows.first, cells_.top(column));
          if (first >= rows.end()) return;
          distances.assign(r + (first - rows.first), r + rows.count);
          for (double& cell : distances) {
            if (cell == kNoDeviationFound && !no_deviation_) no_deviation_ = true;
            cell = std::isfinite(cell) ? Angular::from_correlation(cell) : missing_;
          }
          target_.store({cells_.offset(first, column), rows.end() - first}, distances.data());
        });
  }

 private:
  Cells cells_;
  double missing_;
  Sink& target_;
  std::atomic<bool>& no_deviation_;
};

// The job's rows are the variables.
Correlations correlations_of_rows(const DistanceJob& job, const Call& call) {
  const auto& [left, right, layout, arithmetic] = job.pairing;
  const auto observations = static_cast<std::int32_t>(left.columns);
  return {{left.transposed(), right.transposed(), left.same_as(right), nullptr, observations},
          std::string_view(job.metric) == Spearman::kName ? Method::spearman : Method::pearson,
          plain_design(job.missing, observations),
          std::max({most_gaps_in_a_row(left, call), most_gaps_in_a_row(right, call), 1}),
          Element::float64};
}

}  // namespace

Report PairwiseDistances::one_less(const AssociationJob& job, Sink& sink, const Call& call) {
  const Cells cells{job.pairing.left.rows, job.pairing.right.rows,
                    job.pairing.layout != Layout::dense};
  OneLess converter(cells, job.design.missing, sink, no_deviation_);
  Report report = inner_.associations(job, converter, call);
  report.detour = Detour::doubles;
  return report;
}

Report PairwiseDistances::distances(const DistanceJob& job, Sink& sink, const Call& call) {
  const Correlations wanted = correlations_of_rows(job, call);
  const Records records = wanted.records(call);
  const Layout layout = job.pairing.layout == Layout::dense ? Layout::dense : Layout::symmetric;
  return one_less(wanted.job(records.x(), records.y(), layout), sink, call);
}

Report PairwiseDistances::neighbours(const NeighbourJob& job, Sink& sink, const Call& call) {
  const Correlations wanted = correlations_of_rows(job.distances, call);
  const Records records = wanted.records(call);
  const AssociationJob all = wanted.job(records.x(), records.y(), Layout::dense);
  const auto columns = [&](Range queries, Sink& scores, const Call& stage) {
    return one_less(all.for_columns(queries), scores, stage);
  };
  return select_on_host(selection_of(job), columns, sink, call);
}

Report PairwiseDistances::linkage(const LinkageJob& job, Sink& sink, const Call& call) {
  Buffer<double> given(job.cells().size());
  Report report = distances(job.distances, given.sink(), Stage(call, 0, 0.5).call());
  const LinkageJob merging{
      {}, host_matrix(given.data(), job.cells().size(), 1), job.points, job.sizes, job.linkage};
  report.add(inner_.linkage(merging, sink, Stage(call, 0.5, 1).call()));
  return report;
}

}  // namespace gpustats
