#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/simd.h"

// Packs the operands for the CPU's inner loop, as a BLAS does, so that it reads contiguous memory:
// panels of kWidth rows, each stored column by column, with zeros past the last row. Every function
// takes the instruction set as a template argument, so that the files compiled for different
// instruction sets share no symbol.

namespace gpustats::cpu {

// to_real() on kWidth values, with explicit vectors, since compilers do not vectorise it.
template <class Isa, int kWidth, class Real, class Stored>
GPUSTATS_INLINE void convert(const Stored* from, Real* to) {
  constexpr int kCount = std::gcd(kWidth, int{sizeof(typename Isa::Doubles) / sizeof(double)});
  typedef Stored From __attribute__((vector_size(kCount * sizeof(Stored))));
  typedef Real To __attribute__((vector_size(kCount * sizeof(Real))));
#pragma GCC unroll 8
  for (int i = 0; i < kWidth; i += kCount) {
    From stored;
    __builtin_memcpy(&stored, from + i, sizeof(stored));
    To real = __builtin_convertvector(stored, To);
    if constexpr (std::is_integral_v<Stored>) {
      const To missing = __builtin_convertvector(stored == kMissingInteger, To);
      real = missing == To{} ? real : splat<To>(kNotANumber<Real>);
    }
    __builtin_memcpy(to + i, &real, sizeof(real));
  }
}

template <class Isa, int kWidth, class Real, class Stored>
void pack_from_columns(const MatrixView& block, const Stored* __restrict from,
                       Real* __restrict to) {
  // As many columns at once as the hardware prefetcher follows.
  constexpr std::int64_t kStreams = 8;
  const std::int64_t whole_rows = block.rows / kWidth * kWidth;
  for (std::int64_t first = 0; first < block.columns; first += kStreams) {
    const std::int64_t end = std::min(first + kStreams, block.columns);
    for (std::int64_t row = 0; row < block.rows; row += kWidth) {
      for (std::int64_t k = first; k < end; ++k) {
        const Stored* source = from + k * block.stride + row;
        Real* target = to + row * block.columns + k * kWidth;
        if (row < whole_rows) {
          convert<Isa, kWidth>(source, target);
        } else {
          for (int i = 0; i < block.rows - row; ++i) target[i] = to_real<Real>(source[i]);
        }
      }
    }
  }
}

template <class Isa, int kWidth, class Real, class Stored>
void pack_from_rows(const MatrixView& block, const Stored* __restrict from, Real* __restrict to) {
  for (std::int64_t row = 0; row < block.rows; row += kWidth) {
    const std::int64_t width = std::min<std::int64_t>(kWidth, block.rows - row);
    for (std::int64_t k = 0; k < block.columns; ++k) {
      Real* target = to + row * block.columns + k * kWidth;
      for (std::int64_t i = 0; i < width; ++i) {
        target[i] = to_real<Real>(from[(row + i) * block.stride + k]);
      }
    }
  }
}

template <class Isa, int kWidth, class Real, class Stored>
void pack_from(const MatrixView& block, Real* to) {
  const auto* from = static_cast<const Stored*>(block.data);
  if (block.by_row()) {
    pack_from_rows<Isa, kWidth>(block, from, to);
  } else {
    pack_from_columns<Isa, kWidth>(block, from, to);
  }
}

// What a packed block holds. Each kind includes those before it.
enum class Contents { small_integers, finite, anything };

// Packs a block of integers or doubles into `panels`, and classifies its values.
template <class Isa, int kWidth, class V>
Contents pack(const MatrixView& block, V* panels) {
  using Real = Lane<V>;
  constexpr std::int64_t kLanes = sizeof(V) / sizeof(Real);
  auto* to = reinterpret_cast<Real*>(panels);
  const std::int64_t vectors = ceil_div(round_up(block.rows, kWidth) * block.columns, kLanes);
  std::fill(to + block.rows / kWidth * kWidth * block.columns, to + vectors * kLanes, Real{0});
  if (block.dtype == DType::int32) {
    pack_from<Isa, kWidth, Real, std::int32_t>(block, to);
  } else {
    pack_from<Isa, kWidth, Real, double>(block, to);
  }

  // The difference of two integers below this has at most half the digits of a Real, so its square
  // is exact.
  constexpr Real kSmall = 1 << (std::numeric_limits<Real>::digits / 2 - 1);
  auto finite = is_number(V{});
  auto small = finite;
  for (std::int64_t i = 0; i < vectors; ++i) {
    const V abs_value = magnitude(panels[i]);
    finite &= abs_value < splat<V>(std::numeric_limits<Real>::infinity());
    small &= abs_value < splat<V>(kSmall);
  }
  Contents contents = block.dtype == DType::int32 ? Contents::small_integers : Contents::finite;
  for (std::int64_t lane = 0; lane < kLanes; ++lane) {
    if (finite[lane] == 0) return Contents::anything;
    if (small[lane] == 0) contents = Contents::finite;
  }
  return contents;
}

}  // namespace gpustats::cpu
