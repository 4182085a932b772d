#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/backend.h"
#include "core/metric.h"

namespace gpustats {

// Takes each row of a host operand through a metric's prepare(). If that rewrites them, they go to
// `rewritten`, which is stored by column and has room for their summaries.
std::vector<RowVerdict> prepare_rows(std::string_view metric, const Operand& points,
                                     double* rewritten, const Call& call);

}  // namespace gpustats
