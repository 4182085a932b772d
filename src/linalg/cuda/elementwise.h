#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>

#include "linalg/cuda/operators.h"
#include "linalg/cuda/reduce.h"
#include "linalg/job.h"

// The elementwise array ops, as functors for for_each_index(). Each call handles one element,
// independently of the others.

namespace gpustats::cuda {

// An operand's value for element i of a result that has `rows` rows. An operand of one row has a
// value for each column of the result. An empty one stands for `scalar`. Any other is
// recycled, as in R.
GPUSTATS_INLINE double recycled(const Array& operand, std::int64_t i, std::int64_t rows,
                                double scalar = 0) {
  const std::int64_t size = operand.rows * operand.columns;
  if (size <= 1) return size == 0 ? scalar : operand.values[0];
  const std::int64_t index = operand.rows == 1 ? i / rows : i;
  return operand.values[index < size ? index : index % size];
}

// Applies an Operator, and sets `*warns` if R would warn.
struct Map {
  Array to, x, y;
  double scalar;
  Operator op;
  std::int32_t* warns;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const OperatorResult result =
        operate(op, recycled(x, i, to.rows, scalar), recycled(y, i, to.rows, scalar));
    to.values[i] = result.value;
    if (result.warns) *warns = 1;
  }
};

// from[rows, columns], counted from 1. An empty index takes the leading rows or columns, and an NA
// index gives NA.
struct Subset {
  Array to, from, rows, columns;

  GPUSTATS_INLINE static double position(const Array& index, std::int64_t k) {
    return index.rows == 0 ? static_cast<double>(k) : index.values[k] - 1;
  }

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const double element = position(columns, i / to.rows) * static_cast<double>(from.rows) +
                           position(rows, i % to.rows);
    to.values[i] =
        std::isnan(element) ? na_real() : from.values[static_cast<std::int64_t>(element)];
  }
};

// The identity matrix, with `from` in its top left corner.
struct Pad {
  Array to, from;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t row = i % to.rows;
    const std::int64_t column = i / to.rows;
    const bool inside = row < from.rows && column < from.columns;
    to.values[i] = inside ? from.values[column * from.rows + row] : logical(row == column);
  }
};

// Copies each element of `from` into a block of `to`, whose first element is at `offset`.
struct SetBlock {
  Array to, from;
  std::int64_t offset;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    to.values[offset + i / from.rows * to.rows + i % from.rows] = from.values[i];
  }
};

// The symmetric matrix of a `dist` object.
struct Unpack {
  Array to, packed;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t row = i % to.rows;
    const std::int64_t column = i / to.rows;
    const std::int64_t low = row < column ? row : column;
    const std::int64_t high = row + column - low;
    to.values[i] =
        low == high ? 0 : packed.values[low * to.rows - low * (low + 1) / 2 + high - low - 1];
  }
};

// Multiplies the elements on and above the diagonal by `upper`, and the others by `lower`. An array
// of one row has a factor for each column, and any other a factor for each row. A factor of 0
// clears even a NaN.
struct ScaleTriangles {
  Array to, upper, lower;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t row = i % to.rows;
    const std::int64_t column = i / to.rows;
    const Array factors = row <= column ? upper : lower;
    const double factor =
        factors.values[factors.rows == 1 ? column % factors.columns : row % factors.rows];
    to.values[i] = factor == 0 ? 0 : to.values[i] * factor;
  }
};

// The vectors v of the reflectors I - tau v v' of a QR factorisation, from row and column `first`.
struct Reflectors {
  Array to, factors;
  const double* tau;
  std::int64_t first;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t row = first + i % to.rows;
    const std::int64_t column = first + i / to.rows;
    const double value =
        row > column ? factors.values[column * factors.rows + row] : logical(row == column);
    to.values[i] = tau[column] == 0 ? 0 : value;
  }
};

// Sets the diagonal to 1 / tau. Where tau is 0 the reflector's vector is zero, so any number but 0
// will do.
struct InvertTau {
  Array to;
  const double* tau;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    to.values[i * to.rows + i] = tau[i] == 0 ? 1 : 1 / tau[i];
  }
};

// Looks for a NaN in the first column of a product, and then in its first row. A NaN in either
// factor fills a whole row or column, and so shows there.
struct FindNan {
  Array product;
  std::int32_t* found;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    const std::int64_t element = i < product.rows ? i : (i - product.rows) * product.rows;
    if (std::isnan(product.values[element])) *found = 1;
  }
};

// Makes an element of a b NA if its row of `a` or its column of `b` has one. Arithmetic does not
// keep NA apart from NaN.
struct MarkMissingProducts {
  Array product, a, b;

  GPUSTATS_INLINE void operator()(std::int64_t i) const {
    if (!std::isnan(product.values[i])) return;
    for (std::int64_t k = 0; k < a.columns; ++k) {
      if (is_na(a.values[k * a.rows + i % a.rows]) || is_na(b.values[i / a.rows * b.rows + k])) {
        product.values[i] = na_real();
        return;
      }
    }
  }
};

template <class To, class From>
struct Convert {
  To* to;
  const From* from;

  GPUSTATS_INLINE void operator()(std::int64_t i) const { to[i] = static_cast<To>(from[i]); }
};

}  // namespace gpustats::cuda
