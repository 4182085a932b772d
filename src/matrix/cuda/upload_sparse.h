#pragma once

#include <cstdint>
#include <vector>

#include "base/matrix_view.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {

// The arrays of a SparseMatrix in device memory, to be written.
struct SparseArrays {
  std::int32_t* starts;
  std::int32_t* indices;
  double* values;
};

// Uploads the CSC form of a host matrix, given its column_starts(). If it is held in another form,
// that is converted a block of columns at a time, so that the host needs no second copy.
void upload_columns(const MatrixView& x, const std::vector<std::int64_t>& starts,
                    const SparseArrays& to, Uploader& uploader, TaskGroup& tasks);

}  // namespace gpustats::cuda
