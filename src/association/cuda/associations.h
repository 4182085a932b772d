#pragma once

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// The two operations of Backend on an AssociationJob.
Report associate(Session& session, const AssociationJob& job, Sink& sink, const Call& call);
Report find_strong_cells(Session& session, const StrongJob& job, Sink& sink, const Call& call);

}  // namespace gpustats::cuda
