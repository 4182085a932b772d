#pragma once

#include <cstdint>

#include "core/drivers.h"
#include "core/memory_sink.h"
#include "core/records.h"

namespace gpustats {

// Whether each finite series of x, by row, helps to predict each of y. There must be more than
// 3 lag + 1 observations.
Outcome compute_granger(Backend& backend, const Sample& sample, std::int32_t lag,
                        MemorySink& statistics, double* p_values, const Call& call);

}  // namespace gpustats
