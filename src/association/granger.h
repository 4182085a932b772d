#pragma once

#include <cstdint>

#include "association/job.h"
#include "association/prepared_columns.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"
#include "runtime/output.h"

namespace gpustats {

// Granger's test of whether each series of x helps to predict each series of y. The results have a
// row for each series of x. The values must be finite, with more than 3 lag + 1 observations.
RunStats compute_granger(const Device& device, const Inputs& inputs, std::int32_t lag,
                         MemorySink& statistics, OutputView<double> p_values,
                         const CallContext& call);

}  // namespace gpustats
