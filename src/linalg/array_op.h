#pragma once

#include <cstdint>

#include "base/matrix_view.h"

// Work on whole matrices that lie on the device. These structs cross the CUDA library's C edge.

namespace gpustats {

// Doubles in device memory, stored by column with no gaps.
struct Array {
  double* values;
  std::int64_t rows;
  std::int64_t columns;

  [[nodiscard]] constexpr std::int64_t size() const { return rows * columns; }
  [[nodiscard]] MatrixView view() const {
    return {values, rows, columns, rows, DType::float64, Order::by_column, MemorySpace::device};
  }
};

constexpr int kMaxOpArrays = 4;

// One of the routines that linalg/cuda/array_ops.h lists. It writes to its first array, which is
// not empty. The caller has checked the shapes.
struct ArrayOpJob {
  const char* routine;
  const char* variant;
  Array arrays[kMaxOpArrays];
  DType arithmetic;
  std::int32_t unused;
};

}  // namespace gpustats
