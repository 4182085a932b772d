#pragma once

#include <cstdint>

#include "hclust/linkage.h"
#include "runtime/call.h"
#include "runtime/sink.h"

// The merge loop on the CPU. Merges are made one at a time, and the threads share each one's
// update.

namespace gpustats::cpu {

// Sends the merges of an HclustJob to `sink`. `distances` is the packed triangle in host memory,
// and is overwritten.
void agglomerate(const Linkage& linkage, std::int64_t points, double* distances,
                 const double* sizes, Sink& sink, const CallContext& call);

}  // namespace gpustats::cpu
