#include "association/mutual_information.h"

#include <algorithm>
#include <cmath>

#include "association/stat_mutual_information.h"

namespace gpustats {
namespace {

// The B-splines of an order that are not zero at z, which lies in [span, span + 1]. The knots are
// the whole numbers from 0 to `spans`, repeated at both ends. Each round is a step of Cox and de
// Boor's recursion, and shares out every weight between two of the next order.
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

Variable write_weights(const Design& design, const Row& values, double* record, Team& team) {
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  // Scaled, the range cannot overflow.
  const double scale = unit_scale(std::max(std::fabs(*lowest), std::fabs(*highest)));
  const double range = *highest * scale - *lowest * scale;
  const int spans = design.bins - design.terms + 1;
  double* margin = record;
  std::fill_n(margin, design.bins, 0.0);
  for (int i = 0; i < design.observations; ++i) {
    const double offset = values[i] * scale - *lowest * scale;
    // A value on an edge must not round into the bin below. The first form is exact on counts.
    const double z =
        range == 0 ? 0 : std::clamp<double>(offset * spans / range, offset / range * spans, spans);
    const int span = std::min(static_cast<int>(z), spans - 1);
    double* entry = record + MutualInformation::place_of(design, i);
    entry[0] = span;
    spline_weights(z, span, spans, design.terms, entry + 1);
    for (int k = 0; k < design.terms; ++k) margin[span + k] += entry[1 + k];
    if (i % 8192 == 8191) team.advance(0);
  }
  return {RowVerdict::fine, 0};
}

}  // namespace

Outcome compute_information(Backend& backend, const Sample& sample, const Design& design,
                            MemorySink& result, const Call& call) {
  const auto rewrite = [&](const Row& values, double* record, Team& team) {
    return write_weights(design, values, record, team);
  };
  const Records records(sample, MutualInformation::place_of(design, design.observations), rewrite,
                        call);
  const Pairing pairing{records.x(), records.y(), sample.alone ? Layout::symmetric : Layout::dense,
                        Element::float64};
  Report report = records.report();
  report.add(backend.associations({pairing, design, Measure::information, 0}, result, call));
  complete(pairing, report, result.values(), call);
  return {report, Element::float64, false};
}

}  // namespace gpustats
