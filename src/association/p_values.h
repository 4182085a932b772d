#pragma once

#include <cstdint>

#include "runtime/call.h"

namespace gpustats {

// pf(statistic, numerator, denominator, lower.tail = FALSE). R's own may not run on other threads.
double upper_tail_of_f(double statistic, double numerator, double denominator);

// t = r sqrt((n - 2) / (1 - r^2)) for each r, from a column of them and one of as many n, or of a
// single n. Returns whether any r was beyond 1 in size.
bool t_statistics(const MatrixView& r, const MatrixView& n, double* t, const CallContext& call);

}  // namespace gpustats
