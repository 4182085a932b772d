#pragma once

#include <functional>

#include "core/backend.h"

namespace gpustats {

using Distances = std::function<Report(const DistanceJob&, Sink&, const Call&)>;

// Backend::neighbours() for any count: every distance comes to the host, where each query keeps
// its nearest in a heap.
Report select_on_host(const Distances& distances, const NeighbourJob& job, Sink& sink,
                      const Call& call);

}  // namespace gpustats
