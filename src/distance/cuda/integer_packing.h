#pragma once

#include <cstdint>
#include <optional>

#include "base/matrix_view.h"
#include "distance/metric.h"
#include "matrix/integer_range.h"

// Integer packing, which puts the operands of the integer kernels into 32-bit words. Each value
// becomes a code: a whole number less an origin, or for the binary metric one bit. A word holds the
// codes of adjacent columns of one row, and a packed operand is a matrix of words, stored by
// column.

namespace gpustats::cuda {

enum class PackFormat {
  bits,                // 32 columns: a bit for each, 1 if the value is not zero
  bits_with_missing,   // 16 such bits, and above them 16 that are 1 if the value is not finite
  bytes,               // 4 columns: one byte of value - origin, with a plane for each byte
  bytes_with_missing,  // 4 columns: value - origin below 128, or 128 for NA and NaN
  words,               // 1 column: value - origin, or kMissingCode for NA and NaN
};

constexpr std::uint32_t kMissingCode = 1U << 31;
constexpr int kMissingBits = 16;
// No 32-bit sum overflows in a launch on this many columns of words: 4 * 8192 * 255^2 < 2^31.
constexpr std::int64_t kMaxLaunchWords = 8192;

struct IntegerPacking {
  PackFormat format;
  // The bytes in a code of PackFormat::bytes. Their planes take equal parts of a column's stride,
  // the lowest byte first.
  int byte_planes = 1;
  std::int32_t origin = 0;

  [[nodiscard]] int columns_per_word() const;
  // Every code is below this.
  [[nodiscard]] std::int64_t capacity() const;
  [[nodiscard]] bool allows_missing() const {
    return format != PackFormat::bits && format != PackFormat::bytes;
  }
};

// The narrowest packing that holds `integers` and has a kernel for `sum_kind`, if there is one.
std::optional<IntegerPacking> choose_packing(IntegerSum sum_kind, const IntegerRange& integers);

// What pack_integers() has found out about the values.
struct PackStats {
  bool fits = true;  // whether the packing holds every value; if not, the words are invalid
  bool has_missing = false;
  // Upper bounds on any pair's sum of absolute differences, and of squared differences.
  double max_diff_sum = 0;
  double max_square_sum = 0;

  void add(const PackStats& other);
  // Whether dist() adds up these values with no rounding, as the integer kernels do.
  [[nodiscard]] bool is_exact(IntegerSum sum_kind) const;
};

// Packs a block of a host matrix that is stored by column. The planes are `plane_stride` words
// apart.
PackStats pack_integers(const MatrixView& block, const IntegerPacking& packing,
                        std::uint32_t* words, std::int64_t plane_stride);

}  // namespace gpustats::cuda
