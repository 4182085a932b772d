#pragma once

#include <cstdint>

#include "association/job.h"
#include "association/prepared_columns.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"
#include "runtime/output.h"

namespace gpustats {

// Whether each finite series of x, by row, helps to predict each of y. There must be more than
// 3 lag + 1 observations.
RunStats compute_granger(const Device& device, const Inputs& inputs, std::int32_t lag,
                         MemorySink& statistics, OutputView<double> p_values,
                         const CallContext& call);

}  // namespace gpustats
