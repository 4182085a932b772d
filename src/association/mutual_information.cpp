#include "association/mutual_information.h"

#include <algorithm>
#include <cmath>

#include "association/stat_mutual_information.h"
#include "pairwise/symmetric.h"

namespace gpustats {
namespace {

// The B-splines of an order that are not zero at z, which lies in the knot span [span, span + 1].
// The knots are the integers from 0 to `spans`, repeated at both ends. Each round of the Cox-de
// Boor recursion divides every weight between two splines of the next order.
void spline_weights(double z, int span, int spans, int order, double* weights) {
  weights[0] = 1;
  for (int count = 1; count < order; ++count) {
    double passed_on = 0;
    for (int i = 0; i < count; ++i) {
      const int start = std::max(span + i + 1 - count, 0);
      const int end = std::min(span + i + 1, spans);
      const double density = weights[i] / (end - start);
      weights[i] = passed_on + (end - z) * density;
      passed_on = (z - start) * density;
    }
    weights[count] = passed_on;
  }
}

// Writes the prepared column that MutualInformation describes.
ColumnInfo write_weights(const StatParams& params, const Row& values, double* prepared_column,
                         TaskGroup& tasks) {
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  // The values are scaled so that their range cannot overflow.
  const double scale = unit_scale(std::max(std::fabs(*lowest), std::fabs(*highest)));
  const double range = *highest * scale - *lowest * scale;
  const int spans = params.bins - params.terms + 1;
  double* margin = prepared_column;
  std::fill_n(margin, params.bins, 0.0);
  for (int i = 0; i < params.observations; ++i) {
    const double offset = values[i] * scale - *lowest * scale;
    // A value on an edge must not round into the bin below. The first form is exact on counts.
    const double z =
        range == 0 ? 0 : std::clamp<double>(offset * spans / range, offset / range * spans, spans);
    const int span = std::min(static_cast<int>(z), spans - 1);
    double* entry = prepared_column + MutualInformation::offset_of(params, i);
    entry[0] = span;
    spline_weights(z, span, spans, params.terms, entry + 1);
    for (int k = 0; k < params.terms; ++k) margin[span + k] += entry[1 + k];
    if (i % 8192 == 8191) tasks.checkpoint();
  }
  return {RowStatus::ok, 0};
}

}  // namespace

RunStats compute_mutual_information(const Device& device, const Inputs& inputs,
                                    const StatParams& params, MemorySink& result,
                                    const CallContext& call) {
  const auto prepare = [&](const Row& values, double* prepared_column, TaskGroup& tasks) {
    return write_weights(params, values, prepared_column, tasks);
  };
  const PreparedColumns prepared(inputs, MutualInformation::offset_of(params, params.observations),
                                 prepare, call);
  const PairwiseProblem problem{prepared.x(), prepared.y(),
                                inputs.within_x ? Layout::symmetric : Layout::dense,
                                DType::float64};
  RunStats stats = prepared.stats();
  stats.add(
      device.run(AssociationJob{problem, params, PairStatistic::mutual_information}, result, call));
  finish_symmetric(problem, stats, result.values(), call);
  return stats;
}

}  // namespace gpustats
