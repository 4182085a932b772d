#pragma once

#include "base/matrix_view.h"
#include "runtime/call.h"

// Passes over one dense column that is long enough to need all the threads, such as a `dist`. No
// result depends on the number of threads.
namespace gpustats {

struct Deviations {
  double mean;
  double sum_of_squares;  // about the mean
};

// Neither is finite unless all the values are.
Deviations deviations_of(const MatrixView& column, const CallContext& call);

// Writes rank(column), with ties averaged. The column has no NA or NaN, and under 2^31 values.
void write_average_ranks(const MatrixView& column, double* ranks, const CallContext& call);

}  // namespace gpustats
