#pragma once

#include <Rcpp.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "base/permutations.h"
#include "base/sparse.h"
#include "linalg/job.h"
#include "r_bridge.h"
#include "runtime/device_buffer.h"
#include "runtime/memory_sink.h"
#include "runtime/output.h"

// Views of the values of R objects. Entry points reach numeric data only through these, each of
// which checks type and length.
namespace gpustats::r {

// View of the first rows * columns values of a double, integer or logical vector.
MatrixView view_of(SEXP x, std::int64_t rows, std::int64_t columns);

// A view of a matrix from R/input-sparse.R, which has checked its indices. It is valid until the
// entry point returns.
MatrixView sparse_of(SEXP x);

// A view of a double, integer or logical matrix, of a sparse matrix, or of a device array.
MatrixView matrix_of(SEXP x);

// Whether `x` is from frame_matrix_cpp(), and has not been copied.
bool is_frame_matrix(SEXP x);
// matrix_of() would copy such a matrix. This views its columns in place.
MatrixView matrix_or_frame_of(SEXP x);

// The views of two operands. If they are one object, the views are same_as() each other.
inline std::pair<MatrixView, MatrixView> matrices_of(SEXP x, SEXP y,
                                                     MatrixView (*view)(SEXP) = matrix_of) {
  const MatrixView first = view(x);
  return {first, y == x ? first : view(y)};
}

// The values of a double or integer vector that has at least `size` of them.
template <class T>
const T* values_of(SEXP x, std::int64_t size) {
  constexpr bool kDoubles = dtype_of<T>() == DType::float64;
  static_assert(kDoubles || dtype_of<T>() == DType::int32);
  require_input(TYPEOF(x) == (kDoubles ? REALSXP : INTSXP), kDoubles ? "doubles" : "integers");
  return static_cast<const T*>(view_of(x, size, 1).data);
}

// values_of() for a result, which is filled in place. R code has allocated it, and must not have
// shared it yet.
template <class T>
OutputView<T> output_of(SEXP result, std::int64_t size) {
  return {const_cast<T*>(values_of<T>(result, size)), size};
}

inline MemorySink sink_of(SEXP result, std::int64_t size) {
  return {output_of<double>(result, size).data, size};
}

// A view of an integer matrix with a permutation of 1 to `size` in each column. It checks that
// each value is in that range.
Permutations permutations_of(SEXP orders, std::int64_t size);

// Outputs whose common length is known only late in a call. The first request calls the R function
// `allocate(length)`, which must return all the outputs in a named list. That function must also
// keep the list, since the entry point does not return it.
class LateOutputs {
 public:
  explicit LateOutputs(const Rcpp::Function& allocate) : allocate_(allocate) {}

  // Must be called inside run_on_device().
  [[nodiscard]] OutputAllocator allocator() const { return {{callback_errors(), *this}}; }

  // The OutputAllocator's callback.
  void operator()(const char* name, DType dtype, std::int64_t size, void** data) const;

 private:
  Rcpp::Function allocate_;
  mutable Rcpp::List outputs_;
};

// `range` is c(from, to), for the columns from + 1 to `to` of a result that has `columns` of them.
Range range_of(const std::vector<double>& range, std::int64_t columns);

// R holds a device array as list(pointer, dim). `pointer` is an external pointer to this, or NULL
// for an array with no values.
struct Allocation {
  DeviceBuffer buffer;
  int gpu = 0;
};

// Checks such a list(pointer, dim), and returns its Array.
Array array_of(const Rcpp::List& handle);

}  // namespace gpustats::r
