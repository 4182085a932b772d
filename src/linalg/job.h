#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "runtime/job.h"
#include "runtime/output.h"

// Array ops: operations on whole matrices in device memory. These structs cross the C ABI of the
// CUDA library.

namespace gpustats {

// A contiguous matrix of doubles in device memory, stored by column.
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

// Runs one of the routines that linalg/cuda/array_ops.h lists. A routine writes to its first array,
// which must not be empty. The caller has checked the shapes.
struct ArrayOpJob {
  static constexpr const char* kName = "array_op";
  // On the CPU, R calls its own routines.
  static constexpr RunsOn kRunsOn = RunsOn::gpu;
  const char* routine;
  const char* variant;
  Array arrays[kMaxOpArrays];
  OutputView<std::int32_t> status;  // one value
  DType arithmetic;
  // Whether the job may return with its kernels still queued, which must then be short.
  std::int32_t may_defer = 0;
  double scalar = 0;               // for "map", the value of an operand that is empty
  OutputView<double> host_copy{};  // unless it is empty, it gets the values of the first array
};
static_assert(has_abi_size<ArrayOpJob>(160));

}  // namespace gpustats
