#pragma once

#include "core/backend.h"
#include "cuda/session.h"

namespace gpustats::cuda {

// The two operations of Backend on an AssociationJob.
Report associate(Session& session, const AssociationJob& job, Sink& sink, const Call& call);
Report find_strong_cells(Session& session, const StrongJob& job, Sink& sink, const Call& call);

}  // namespace gpustats::cuda
