#pragma once

#include "core/backend.h"
#include "cuda/session.h"

namespace gpustats::cuda {

// Backend::neighbours(), by the fastest way that the job and the memory allow: the filter, exact
// tiles selected from on the device, or exact tiles selected from on the host.
Report search(Session& session, const NeighbourJob& job, Sink& sink, const Call& call);

}  // namespace gpustats::cuda
