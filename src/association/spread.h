#pragma once

#include <cstdint>
#include <vector>

#include "association/prepared_columns.h"

namespace gpustats {

// Whether a variable has no two different values, or else a median absolute deviation of zero, or
// neither. Missing values are left out.
enum class Spread : std::int32_t { none, zero_mad, positive };

// For each variable of x.
std::vector<Spread> find_spreads(const Inputs& inputs, const CallContext& call);

}  // namespace gpustats
