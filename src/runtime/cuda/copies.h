#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/matrix_view.h"
#include "runtime/cuda/for_each_index.h"

// The kernels that only move values. Each function queues its work on a stream and returns.
namespace gpustats::cuda {

// A functor for for_each_index() that converts the values in one 4-byte word. The source may be a
// staging buffer, and narrower reads of host memory would waste the PCIe link.
template <class From, class To>
struct Widen {
  static constexpr unsigned kValues = 4 / sizeof(From);
  struct alignas(4) Word {
    From values[kValues];
  };

  const Word* from;
  To* to;
  unsigned count;  // Chunks and tiles have far fewer than 2^32 values.
  unsigned minor_size;
  std::int64_t stride;

  GPUSTATS_INLINE void operator()(std::int64_t index) const {
    const Word word = from[index];
    for (unsigned k = 0; k < kValues; ++k) {
      const unsigned i = static_cast<unsigned>(index) * kValues + k;
      if (i < count) to[i / minor_size * stride + i % minor_size] = to_real<To>(word.values[k]);
    }
  }

  static void launch(const MatrixView& source, const MatrixView& target, cudaStream_t stream) {
    const auto size = static_cast<unsigned>(source.rows * source.columns);
    const Widen widen{static_cast<const Word*>(source.data),
                      static_cast<To*>(const_cast<void*>(target.data)), size,
                      static_cast<unsigned>(target.minor_size()), target.stride};
    for_each_index(widen, ceil_div(size, kValues), stream, "convert values on the GPU");
  }
};

// Converts integers to floats or doubles, or floats to doubles. `from` must be contiguous, and
// readable in whole 4-byte words.
inline void launch_widen(const MatrixView& from, const MatrixView& to, cudaStream_t stream) {
  const bool to_floats = to.dtype == DType::float32;
  auto* launch = Widen<float, double>::launch;
  if (from.dtype == DType::uint8) {
    launch = to_floats ? Widen<std::uint8_t, float>::launch : Widen<std::uint8_t, double>::launch;
  } else if (from.dtype == DType::int32) {
    launch = to_floats ? Widen<std::int32_t, float>::launch : Widen<std::int32_t, double>::launch;
  }
  launch(from, to, stream);
}

// Copies a matrix of doubles, stored by column, to `rows`, where it is contiguous and stored by
// row.
void launch_transpose(const MatrixView& from, double* rows, cudaStream_t stream);
// Copies the lower triangle of a square matrix to the upper.
void launch_mirror(double* values, std::int64_t order, cudaStream_t stream);

// Throws if this library holds no code that the current device can run.
void check_kernels_load();

}  // namespace gpustats::cuda
