#pragma once

#include <Rcpp.h>

#include <cstdint>
#include <vector>

#include "base/matrix_view.h"
#include "linalg/job.h"
#include "r_bridge.h"
#include "runtime/device_buffer.h"
#include "runtime/memory_sink.h"
#include "runtime/output.h"

// The only ways by which entry points reach the values of R's objects. Each checks type and length.
namespace gpustats::r {

// The first values of a double, integer or logical vector, as a matrix with these dimensions.
MatrixView view_of(SEXP x, std::int64_t rows, std::int64_t columns);

// View of such an R matrix, or of a device array.
MatrixView matrix_of(SEXP x);

// The values of a double or integer vector that has at least `size` of them.
template <class T>
const T* values_of(SEXP x, std::int64_t size) {
  constexpr bool kDoubles = dtype_of<T>() == DType::float64;
  static_assert(kDoubles || dtype_of<T>() == DType::int32);
  require_input(TYPEOF(x) == (kDoubles ? REALSXP : INTSXP), kDoubles ? "doubles" : "integers");
  return static_cast<const T*>(view_of(x, size, 1).data);
}

// The same for a result, which is filled in place. R has allocated it and has shown it to nobody.
template <class T>
OutputView<T> output_of(SEXP result, std::int64_t size) {
  return {const_cast<T*>(values_of<T>(result, size)), size};
}

inline MemorySink sink_of(SEXP result, std::int64_t size) {
  return {output_of<double>(result, size).data, size};
}

// Outputs whose common length is found late. At the first request it calls the R function
// `allocate(length)`, which must return them all in a named list, and keep that for its caller.
class LateOutputs {
 public:
  explicit LateOutputs(const Rcpp::Function& allocate) : allocate_(allocate) {}

  // For use inside run_on_device().
  [[nodiscard]] OutputAllocator allocator() const { return {{callback_errors(), *this}}; }

  void operator()(const char* name, DType dtype, std::int64_t size, void** data) const;

 private:
  Rcpp::Function allocate_;
  mutable Rcpp::List outputs_;
};

// `range` is c(from, to): the columns after the first `from`, up to column `to`, of so many.
Range range_of(const std::vector<double>& range, std::int64_t columns);

// R holds a device array as list(pointer, dim). `pointer` is an external pointer to this, or NULL
// for an array with no values.
struct Allocation {
  DeviceBuffer buffer;
  int gpu = 0;
};

Array array_of(const Rcpp::List& handle);

}  // namespace gpustats::r
