#include "association/spread.h"

#include <algorithm>
#include <cmath>

namespace gpustats {
namespace {

// The MAD is zero if more than half of the values are equal. Boyer and Moore's vote finds the only
// value that can be.
Spread spread_of(const Row& values) {
  double candidate = 0;
  std::int64_t lead = 0;
  std::int64_t present = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    if (lead == 0) candidate = value;
    lead += value == candidate ? 1 : -1;
    ++present;
  }
  const std::int64_t equal = std::count(values.begin(), values.end(), candidate);
  return equal == present      ? Spread::none
         : 2 * equal > present ? Spread::zero_mad
                               : Spread::positive;
}

}  // namespace

std::vector<Spread> find_spreads(const Inputs& inputs, const CallContext& call) {
  std::vector<Spread> found(inputs.x.columns);
  const Chunks chunks(inputs.x.columns, ceil_div(kPageValues, inputs.observations + 1));
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    Row values;
    for (std::int64_t j = chunks.at(chunk).first; j < chunks.at(chunk).end(); ++j) {
      read_column(inputs, inputs.x, j, values);
      found[j] = spread_of(values);
    }
  });
  return found;
}

}  // namespace gpustats
