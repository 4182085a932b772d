#pragma once

#include <functional>

#include "distance/source.h"
#include "distance/square_block.h"
#include "runtime/call.h"
#include "runtime/task_group.h"

namespace gpustats::cpu {

// Takes a block, which is valid only during the call. Several threads call it at once, with blocks
// that have no row in common. A slow consumer must call tasks.checkpoint().
using SquareConsumer = std::function<void(const SquareBlock& block, TaskGroup& tasks)>;

// Gives `consumer` the square matrix of distances, as distance/square_block.h describes.
RunStats scan_rows(const DistanceSource& source, const SquareConsumer& consumer,
                   const CallContext& call);

}  // namespace gpustats::cpu
