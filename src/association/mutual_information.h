#pragma once

#include "association/prepared_columns.h"
#include "pairwise/pairwise.h"
#include "runtime/memory_sink.h"

namespace gpustats {

// The mutual information of finite variables, with a row for each variable of x.
Outcome compute_information(Backend& backend, const Sample& sample, const Design& design,
                            MemorySink& result, const Call& call);

}  // namespace gpustats
