#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/portability.h"

namespace gpustats {

enum class Element : std::int32_t { uint8, int32, float32, float64, float_pair };
enum class Place : std::int32_t { host, device };
enum class Order : std::int32_t { by_column, by_row };

// R's integer and logical NA.
constexpr std::int32_t kMissingInteger = std::numeric_limits<std::int32_t>::min();

template <class Real>
constexpr Real kNotANumber = std::numeric_limits<Real>::quiet_NaN();

template <class Real, class Stored>
GPUSTATS_INLINE Real to_real(Stored value) {
  if constexpr (std::is_same_v<Stored, std::int32_t>) {
    return value == kMissingInteger ? kNotANumber<Real> : static_cast<Real>(value);
  } else {
    return static_cast<Real>(value);
  }
}

constexpr std::int64_t element_bytes(Element element) {
  if (element == Element::uint8) return 1;
  return element == Element::int32 || element == Element::float32 ? 4 : 8;
}

struct Range {
  std::int64_t first;
  std::int64_t count;

  [[nodiscard]] constexpr std::int64_t end() const { return first + count; }
};

// A view of a matrix that someone else owns. It is stored in lines, `stride` elements apart:
// the columns, or with Order::by_row the rows.
struct Operand {
  const void* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
  Element element;
  Order order;
  Place place;

  [[nodiscard]] bool by_row() const { return order == Order::by_row; }
  [[nodiscard]] std::int64_t lines() const { return by_row() ? rows : columns; }
  [[nodiscard]] std::int64_t line_length() const { return by_row() ? columns : rows; }

  [[nodiscard]] Operand transposed() const {
    return {data, columns, rows, stride, element, by_row() ? Order::by_column : Order::by_row,
            place};
  }

  [[nodiscard]] Operand block(Range row_range, Range column_range) const {
    const std::int64_t offset = by_row() ? row_range.first * stride + column_range.first
                                         : column_range.first * stride + row_range.first;
    const void* corner = static_cast<const char*>(data) + offset * element_bytes(element);
    return {corner, row_range.count, column_range.count, stride, element, order, place};
  }

  [[nodiscard]] bool same_as(const Operand& other) const {
    return data == other.data && rows == other.rows && columns == other.columns &&
           stride == other.stride && element == other.element && order == other.order;
  }
};

inline Operand host_matrix(const double* values, std::int64_t rows, std::int64_t columns) {
  return {values, rows, columns, rows, Element::float64, Order::by_column, Place::host};
}

// A view with no gaps, of the shape and order of `like`.
inline Operand on_device(const Operand& like, const void* data, Element element) {
  return {data, like.rows, like.columns, like.line_length(), element, like.order, Place::device};
}

// Calls `use` with a typed pointer to a host operand, which R stores as integers or doubles.
template <class Use>
auto with_values(const Operand& operand, Use use) {
  if (operand.element == Element::int32) return use(static_cast<const std::int32_t*>(operand.data));
  return use(static_cast<const double*>(operand.data));
}

inline double value_at(const Operand& host, std::int64_t row, std::int64_t column) {
  return with_values(host.block({row, 1}, {column, 1}),
                     [](const auto* value) { return to_real<double>(*value); });
}

}  // namespace gpustats
