#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "base/portability.h"

// MatrixView, a strided view of a matrix in host or device memory, and the types of its elements.
namespace gpustats {

enum class DType : std::int32_t { uint8, int32, float32, float64, float_pair };
enum class MemorySpace : std::int32_t { host, device };
enum class Order : std::int32_t { by_column, by_row };

// R's integer and logical NA.
constexpr std::int32_t kMissingInteger = std::numeric_limits<std::int32_t>::min();

template <class Real>
constexpr Real kNotANumber = std::numeric_limits<Real>::quiet_NaN();

// Converts a stored element to float or double. An integer NA becomes NaN.
template <class Real, class Stored>
GPUSTATS_INLINE Real to_real(Stored value) {
  if constexpr (std::is_same_v<Stored, std::int32_t>) {
    return value == kMissingInteger ? kNotANumber<Real> : static_cast<Real>(value);
  } else {
    return static_cast<Real>(value);
  }
}

constexpr std::int64_t dtype_bytes(DType dtype) {
  if (dtype == DType::uint8) return 1;
  return dtype == DType::int32 || dtype == DType::float32 ? 4 : 8;
}

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    return DType::uint8;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return DType::int32;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::float32;
  } else {
    static_assert(std::is_same_v<T, double>);
    return DType::float64;
  }
}

// The indices [first, first + count).
struct Range {
  std::int64_t first;
  std::int64_t count;

  [[nodiscard]] constexpr std::int64_t end() const { return first + count; }
};

struct SparseMatrix;

// A view of a matrix that it does not own. A "line" is a contiguous column, or with Order::by_row a
// contiguous row. There are major_size() lines of minor_size() elements, and their starts are
// `stride` elements apart (the leading dimension, in BLAS).
//
// A view of a sparse matrix has no `data`, and is read through base/sparse.h. Its `order` is the
// one in which it is expanded, which is by_row if the view is of the matrix's transpose.
//
// A view of a data frame has a `stride` of -1, and its `data` is an array of pointers to the
// columns, which are doubles. It too is read through expand().
struct MatrixView {
  const void* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
  DType dtype;
  Order order;
  MemorySpace space;
  const SparseMatrix* sparse = nullptr;
  // Where a view that is not strided starts, within its matrix or the transpose of that.
  std::int32_t first_row = 0;
  std::int32_t first_column = 0;

  [[nodiscard]] bool is_sparse() const { return sparse != nullptr; }
  [[nodiscard]] bool is_frame() const { return stride < 0; }
  [[nodiscard]] bool is_strided() const { return !is_sparse() && !is_frame(); }
  [[nodiscard]] bool by_row() const { return order == Order::by_row; }
  [[nodiscard]] std::int64_t major_size() const { return by_row() ? rows : columns; }
  [[nodiscard]] std::int64_t minor_size() const { return by_row() ? columns : rows; }

  [[nodiscard]] MatrixView transposed() const {
    const Order other = by_row() ? Order::by_column : Order::by_row;
    return {data, columns, rows, stride, dtype, other, space, sparse, first_column, first_row};
  }

  [[nodiscard]] MatrixView block(Range row_range, Range column_range) const {
    MatrixView part = *this;
    part.rows = row_range.count;
    part.columns = column_range.count;
    if (!is_strided()) {
      part.first_row += static_cast<std::int32_t>(row_range.first);
      part.first_column += static_cast<std::int32_t>(column_range.first);
    } else {
      const std::int64_t offset = by_row() ? row_range.first * stride + column_range.first
                                           : column_range.first * stride + row_range.first;
      part.data = static_cast<const char*>(data) + offset * dtype_bytes(dtype);
    }
    return part;
  }
  [[nodiscard]] MatrixView some_rows(Range range) const { return block(range, {0, columns}); }
  [[nodiscard]] MatrixView some_columns(Range range) const { return block({0, rows}, range); }

  [[nodiscard]] bool same_as(const MatrixView& other) const {
    return data == other.data && rows == other.rows && columns == other.columns &&
           stride == other.stride && dtype == other.dtype && order == other.order &&
           sparse == other.sparse && first_row == other.first_row &&
           first_column == other.first_column;
  }
};

// A view of contiguous doubles in host memory, stored by column.
inline MatrixView host_matrix(const double* values, std::int64_t rows, std::int64_t columns) {
  return {values, rows, columns, rows, DType::float64, Order::by_column, MemorySpace::host};
}

inline MatrixView frame_view(const double* const* columns, std::int64_t rows, std::int64_t count) {
  return {static_cast<const void*>(columns),
          rows,
          count,
          -1,
          DType::float64,
          Order::by_column,
          MemorySpace::host};
}

// A view of contiguous device memory, with the shape and order of `like`.
inline MatrixView on_device(const MatrixView& like, const void* data, DType dtype) {
  return {data, like.rows, like.columns, like.minor_size(), dtype, like.order, MemorySpace::device};
}

inline void require_host_values(const MatrixView& matrix) {
  require_invariant(matrix.space == MemorySpace::host &&
                        (matrix.dtype == DType::int32 || matrix.dtype == DType::float64),
                    "the CPU reads only integers and doubles in host memory");
}

// Calls `use` with a typed pointer to the data of a dense host matrix, which R stores as integers
// or doubles.
template <class Use>
auto with_values(const MatrixView& matrix, Use use) {
  require_host_values(matrix);
  require_invariant(matrix.is_strided(), "a block is expanded before it is read");
  if (matrix.dtype == DType::int32) return use(static_cast<const std::int32_t*>(matrix.data));
  return use(static_cast<const double*>(matrix.data));
}

}  // namespace gpustats
