#pragma once

#include "core/correlation_records.h"
#include "core/drivers.h"
#include "core/memory_sink.h"

namespace gpustats {

struct CorrelationOutcome {
  Outcome outcome;
  bool no_deviation;  // where cor() would warn of that
};

// The matrix of cor() or cov(), with a row for each variable of x. `pairwise` is whether the user
// asked for that, gaps or none: cor() then no longer sets the diagonal to 1.
CorrelationOutcome compute_correlations(Backend& backend, const Correlations& wanted, bool pairwise,
                                        MemorySink& result, const Call& call);

}  // namespace gpustats
