#include "runtime/cuda/copies.h"

#include <cstdint>

#include "runtime/cuda/check.h"
#include "settings.h"

// The transposing kernels, as plain loops.
//   FAKE_CUDA_NO_CODE  if set, our kernels do not load, as when they were built for another GPU
namespace gpustats::cuda {

void launch_transpose(const MatrixView& from, double* rows, cudaStream_t /*stream*/) {
  for (std::int64_t i = 0; i < from.rows * from.columns; ++i) {
    rows[i] =
        static_cast<const double*>(from.data)[i % from.columns * from.stride + i / from.columns];
  }
}

void launch_mirror(double* values, std::int64_t order, cudaStream_t /*stream*/) {
  for (std::int64_t i = 0; i < order; ++i) {
    for (std::int64_t j = 0; j < i; ++j) values[i * order + j] = values[j * order + i];
  }
}

void check_kernels_load() {
  const bool loads = setting("FAKE_CUDA_NO_CODE", "").empty();
  check(loads ? cudaSuccess : cudaErrorNoKernelImageForDevice, "load the GPU code");
}

}  // namespace gpustats::cuda
