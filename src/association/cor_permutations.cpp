#include "association/cor_permutations.h"

#include <cmath>

namespace gpustats {

CorrelationResult permute_correlations(const Device& device, const Correlations& wanted,
                                       const Permutations& permutations, MemorySink& coefficients,
                                       const PermutedPValues& p, const CallContext& call) {
  const Inputs& inputs = wanted.inputs;
  const CorrelationColumns prepared(wanted, call);
  const ColumnSelection all{
      {0, inputs.y.columns}, inputs.within_x ? Layout::symmetric : Layout::dense, false};
  CorrelationResult found =
      compute_correlations(device, prepared, all, coefficients,
                           SubProgress(call, {0, 1}, 1 + permutations.count).call());

  double* r = coefficients.values();
  for (std::int64_t i = 0; inputs.within_x && i < inputs.x.columns; ++i) {
    r[i * (inputs.x.columns + 1)] = p.missing;
  }
  const auto threshold_of = [&](std::int64_t i) {
    return least_tie(kTieFactor * std::fabs(r[i]), permutations.size);
  };
  found.stats.add(
      compute_max_t(device, prepared.x(), prepared.y(), permutations, threshold_of, p,
                    SubProgress(call, {1, permutations.count}, 1 + permutations.count).call()));
  return found;
}

}  // namespace gpustats
