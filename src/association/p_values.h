#pragma once

#include <cstdint>

#include "runtime/call.h"

// The test statistics and p-values of the association tests.

namespace gpustats {

// pf(statistic, numerator, denominator, lower.tail = FALSE). R's pf() may be called only on R's own
// thread.
double upper_tail_of_f(double statistic, double numerator, double denominator);

// t = r sqrt((n - 2) / (1 - r^2)) for each element of the column `r`. `n` has as many elements, or
// one. Returns whether any |r| exceeds 1.
bool t_statistics(const MatrixView& r, const MatrixView& n, double* t, const CallContext& call);

}  // namespace gpustats
