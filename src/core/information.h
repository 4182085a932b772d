#pragma once

#include "core/drivers.h"
#include "core/memory_sink.h"
#include "core/records.h"

namespace gpustats {

// The mutual information of finite variables, with a row for each variable of x.
Outcome compute_information(Backend& backend, const Sample& sample, const Design& design,
                            MemorySink& result, const Call& call);

}  // namespace gpustats
