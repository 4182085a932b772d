#pragma once

#include <vector>

#include "association/cor_distances.h"
#include "distance/metric.h"
#include "distance/source.h"
#include "r_call.h"

// What the entry points of every feature that starts from distances share. `metric` is the list
// that check_metric() makes in R/dist-metrics.R, and must outlive the job.
namespace gpustats::r {

DistanceJob distance_job(const MatrixView& left, const MatrixView& right, Layout layout,
                         const Rcpp::List& metric, const Rcpp::List& ctx);

// Makes a DistanceSource for `points` points from what R passes. `data` is one of these:
//   a matrix of points, if `metric` is not empty
//   a `dist`
//   a function(from, to) that reads the columns of a `dist` after the first `from`, up to `to`
class Distances {
 public:
  Distances(SEXP data, std::int64_t points, const Rcpp::List& metric, const Rcpp::List& ctx);

  // Must be called inside run_on_device().
  [[nodiscard]] DistanceSource source() const;

  // The DistanceSource::ReadColumns callback, which calls the R function.
  void operator()(const Range& columns, double* packed) const;

 private:
  SEXP data_;
  DistanceSource source_{};
};

// run_on_device() for a job that starts from distances, where `metric` may be empty. `compute` gets
// the Device, or a CorDistances for use = "pairwise.complete.obs".
template <class Compute>
Rcpp::List run_for_metric(const Rcpp::List& metric, const Rcpp::List& ctx, Compute compute) {
  const bool pairwise = metric.size() > 0 && Rcpp::as<bool>(metric["pairwise"]);
  return run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    if (!pairwise) return compute(device, call);
    const CorDistances correlations(device);
    RunStats stats = compute(correlations, call);
    stats.warns = correlations.no_deviation() ? 1 : 0;
    return stats;
  });
}

// The positions, from 1, at which `values` has the one `wanted`.
template <class T>
std::vector<int> positions_of(const std::vector<T>& values, T wanted) {
  std::vector<int> positions;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == wanted) positions.push_back(static_cast<int>(i + 1));
  }
  return positions;
}

// list(missing, degenerate, invalid): the positions, from 1, that have each status but `ok`.
Rcpp::List positions_by_status(const std::vector<RowStatus>& statuses);

}  // namespace gpustats::r
