#pragma once

#include <cstdint>
#include <optional>

#include "base/matrix_view.h"
#include "distance/metric.h"
#include "matrix/integer_range.h"

// Whole numbers, and which values are not zero, as codes in 32-bit words. A word holds the codes of
// some adjacent columns of one row, and a coded operand is a matrix of words, stored by column.

namespace gpustats::cuda {

enum class PackFormat {
  bits,                // 32 columns, each 1 unless it is zero
  bits_with_missing,   // 16 such, and above them a bit for each that is 1 if it is not finite
  bytes,               // 4 columns: one byte of value - origin, whose others are in further planes
  bytes_with_missing,  // 4 columns: value - origin below 128, or 128 for NA and NaN
  words,               // value - origin, or kMissingCode for NA and NaN
};

constexpr std::uint32_t kMissingCode = 1U << 31;
constexpr int kMissingBits = 16;
// No 32-bit sum overflows in a launch on this many columns of words: 4 * 8192 * 255^2 < 2^31.
constexpr std::int64_t kMaxLaunchWords = 8192;

struct IntegerPacking {
  PackFormat format;
  int planes = 1;  // They take equal parts of a column's stride, the lowest byte first.
  std::int32_t origin = 0;

  [[nodiscard]] int columns_per_word() const;
  // Every code is below this.
  [[nodiscard]] std::int64_t capacity() const;
  [[nodiscard]] bool allows_missing() const {
    return format != PackFormat::bits && format != PackFormat::bytes;
  }
};

// The narrowest coding of such values from which a kernel can make the reduction.
std::optional<IntegerPacking> choose_packing(IntegerSum sum_kind, const IntegerRange& integers);

// What encoding some values has shown.
struct PackStats {
  bool fits = true;  // If not, the words are of no use.
  bool has_missing = false;
  // No pair's sum of gaps, or of their squares, is more than this.
  double max_diff_sum = 0;
  double max_square_sum = 0;

  void add(const PackStats& other);
  // Whether dist() adds up these values with no rounding, as the integer kernels do.
  [[nodiscard]] bool is_exact(IntegerSum sum_kind) const;
};

// Writes the words of a host block that is stored by column. Their planes are `plane` words apart.
PackStats pack_integers(const MatrixView& block, const IntegerPacking& packing,
                        std::uint32_t* words, std::int64_t plane);

}  // namespace gpustats::cuda
