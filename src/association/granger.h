#pragma once

#include <cstdint>

#include "association/prepared_columns.h"
#include "pairwise/pairwise.h"
#include "runtime/memory_sink.h"

namespace gpustats {

// Whether each finite series of x, by row, helps to predict each of y. There must be more than
// 3 lag + 1 observations.
Outcome compute_granger(Backend& backend, const Inputs& inputs, std::int32_t lag,
                        MemorySink& statistics, double* p_values, const CallContext& call);

}  // namespace gpustats
