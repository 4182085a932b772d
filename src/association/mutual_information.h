#pragma once

#include "association/prepared_columns.h"
#include "pairwise/pairwise.h"
#include "runtime/memory_sink.h"

namespace gpustats {

// The mutual information of finite variables, with a row for each variable of x.
Outcome compute_mutual_information(Backend& backend, const Inputs& inputs, const StatParams& params,
                                   MemorySink& result, const CallContext& call);

}  // namespace gpustats
