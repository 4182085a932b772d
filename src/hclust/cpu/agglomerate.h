#pragma once

#include <cstdint>

#include "hclust/linkage.h"
#include "runtime/call.h"
#include "runtime/sink.h"

namespace gpustats::cpu {

// The merges of an HclustJob, from all its distances in host memory, packed. It overwrites them.
void agglomerate(const Linkage& linkage, std::int64_t points, double* distances,
                 const double* sizes, Sink& sink, const CallContext& call);

}  // namespace gpustats::cpu
