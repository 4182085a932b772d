#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "distance/metric.h"
#include "runtime/call.h"

namespace gpustats {

// The values in a row that the metric has rewritten, or 0 if it takes rows as they are.
std::int64_t transformed_length(std::string_view metric, std::int64_t columns);

// Takes each row of a host operand through a metric's transform(). If that rewrites them, they go
// to `transformed`, which is stored by column and has room for their summaries.
std::vector<RowStatus> transform_rows(std::string_view metric, const MatrixView& points,
                                      double* transformed, const CallContext& call);

}  // namespace gpustats
