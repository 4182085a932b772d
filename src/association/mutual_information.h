#pragma once

#include "association/job.h"
#include "association/prepared_columns.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"

namespace gpustats {

// The mutual information of each pair of variables, whose values must be finite. The result has a
// row for each variable of x.
RunStats compute_mutual_information(const Device& device, const Inputs& inputs,
                                    const StatParams& params, MemorySink& result,
                                    const CallContext& call);

}  // namespace gpustats
