#pragma once

#include <cstdint>

#include "association/job.h"
#include "knn/neighbour.h"
#include "runtime/device.h"

// The strongest correlations of each variable, by the neighbour search. Between prepared columns of
// norm 1, |a - b|^2 = 2 - 2 r. So the largest r are the neighbours of a, and the most negative
// those of -a.

namespace gpustats {

// Whether the two searches are faster than a product in doubles, as they are in half precision.
bool suits_neighbour_search(const Device& device, const AssociationJob& job, std::int64_t top);

// Writes the lists that a CorPairsJob with this `top` would send, at twice its distances.
RunStats find_strongest_as_neighbours(const Device& device, const AssociationJob& job,
                                      std::int64_t top, Neighbour* lists, const CallContext& call);

}  // namespace gpustats
