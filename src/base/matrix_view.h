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

// A view of a matrix that it does not own. A "line" is a contiguous column, or with Order::by_row a
// contiguous row. There are major_size() lines of minor_size() elements, and their starts are
// `stride` elements apart (the leading dimension, in BLAS).
struct MatrixView {
  const void* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
  DType dtype;
  Order order;
  MemorySpace space;

  [[nodiscard]] bool by_row() const { return order == Order::by_row; }
  [[nodiscard]] std::int64_t major_size() const { return by_row() ? rows : columns; }
  [[nodiscard]] std::int64_t minor_size() const { return by_row() ? columns : rows; }

  [[nodiscard]] MatrixView transposed() const {
    return {data, columns, rows, stride, dtype, by_row() ? Order::by_column : Order::by_row, space};
  }

  [[nodiscard]] MatrixView block(Range row_range, Range column_range) const {
    const std::int64_t offset = by_row() ? row_range.first * stride + column_range.first
                                         : column_range.first * stride + row_range.first;
    const void* corner = static_cast<const char*>(data) + offset * dtype_bytes(dtype);
    return {corner, row_range.count, column_range.count, stride, dtype, order, space};
  }

  [[nodiscard]] bool same_as(const MatrixView& other) const {
    return data == other.data && rows == other.rows && columns == other.columns &&
           stride == other.stride && dtype == other.dtype && order == other.order;
  }
};

// A view of contiguous doubles in host memory, stored by column.
inline MatrixView host_matrix(const double* values, std::int64_t rows, std::int64_t columns) {
  return {values, rows, columns, rows, DType::float64, Order::by_column, MemorySpace::host};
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

// Calls `use` with a typed pointer to the data of a host matrix, which R stores as integers or
// doubles.
template <class Use>
auto with_values(const MatrixView& matrix, Use use) {
  require_host_values(matrix);
  if (matrix.dtype == DType::int32) return use(static_cast<const std::int32_t*>(matrix.data));
  return use(static_cast<const double*>(matrix.data));
}

inline double value_at(const MatrixView& host, std::int64_t row, std::int64_t column) {
  return with_values(host.block({row, 1}, {column, 1}),
                     [](const auto* value) { return to_real<double>(*value); });
}

}  // namespace gpustats
