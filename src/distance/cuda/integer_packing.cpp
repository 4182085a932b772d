#include "distance/cuda/integer_packing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/numeric.h"

// The loops over values here are in a form that vectorises with SSE2 alone.

namespace gpustats::cuda {
namespace {

// Rows are packed in chunks of this many, so that their codes and words stay in the L1 cache.
constexpr std::int64_t kChunkRows = 1024;

// One value's code. `value` is 0 if `is_missing` is 1, and exceeds every capacity for a number that
// cannot be packed, such as a fraction.
struct Code {
  std::uint32_t value;
  std::uint32_t is_missing;
};

struct Halves {
  std::uint32_t high;
  std::uint32_t low;

  explicit Halves(double value)
      : high(static_cast<std::uint32_t>(bit_cast<std::uint64_t>(value) >> 32)),
        low(static_cast<std::uint32_t>(bit_cast<std::uint64_t>(value))) {}
};

Code code_unless(bool is_missing, std::uint32_t value) {
  const std::uint32_t flag = is_missing ? 1 : 0;
  return {value & (flag - 1), flag};
}

// The code of the bit formats: whether a value is not zero. A non-finite value counts as missing.
struct Presence {
  Code operator()(std::int32_t value) const {
    return code_unless(value == kMissingInteger, value != 0 ? 1 : 0);
  }
  Code operator()(double value) const {
    const Halves bits(value);
    return code_unless((~bits.high & 0x7ff00000) == 0, (bits.high << 1 | bits.low) != 0 ? 1 : 0);
  }
};

// The code of the other formats: value - origin. choose_packing() keeps every code below the
// capacity within R's integers, so no other value can wrap round to such a code.
struct Offset {
  std::int32_t origin;

  Code operator()(std::int32_t value) const {
    return code_unless(value == kMissingInteger,
                       static_cast<std::uint32_t>(value) - static_cast<std::uint32_t>(origin));
  }
  // Adding 1.5 * 2^52 rounds a value to a whole number, which is left in the low bits.
  Code operator()(double value) const {
    constexpr double kRounder = 0x1.8p52;
    const double shifted = value + (kRounder - origin);
    const Halves whole(shifted);
    const Halves fraction(shifted - (kRounder - origin) - value);
    const bool has_code =
        ((whole.high ^ Halves(kRounder).high) | fraction.high | fraction.low) == 0;
    const Halves bits(value);
    const bool is_nan = ((bits.high & 0x7fffffff) | (bits.low != 0 ? 1 : 0)) > 0x7ff00000;
    return code_unless(is_nan, whole.low | (has_code ? 0 : kMissingCode));
  }
};

// Writes each value's code, with `missing_bit` set if it is missing. Returns the bitwise OR of all.
template <class Stored, class Coder>
Code find_codes(const Stored* __restrict values, std::int64_t count, Coder coder, int missing_bit,
                std::uint32_t* __restrict codes) {
  std::uint32_t seen = 0;
  std::uint32_t has_missing = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const Code code = coder(values[i]);
    codes[i] = code.value | code.is_missing << missing_bit;
    seen |= code.value;
    has_missing |= code.is_missing;
  }
  return {seen, has_missing};
}

Code find_codes(const MatrixView& column, const IntegerPacking& packing, std::uint32_t* codes) {
  const int missing_bit = packing.format == PackFormat::bytes_with_missing ? 7 : 31;
  return with_values(column, [&](const auto* values) {
    return packing.columns_per_word() >= kMissingBits
               ? find_codes(values, column.rows, Presence{}, kMissingBits, codes)
               : find_codes(values, column.rows, Offset{packing.origin}, missing_bit, codes);
  });
}

// Inserts one plane of a column's codes into `words`, as column `position` of each word.
void insert_codes(const std::uint32_t* __restrict codes, std::int64_t count,
                  const IntegerPacking& packing, int plane, int position,
                  std::uint32_t* __restrict words) {
  const bool bytes = packing.columns_per_word() == 4;
  const std::uint32_t mask = bytes ? UINT8_MAX : UINT32_MAX;
  const std::uint32_t kept = position == 0 ? 0 : UINT32_MAX;
  const int shift = bytes ? 8 * position : position;
  for (std::int64_t i = 0; i < count; ++i) {
    words[i] = (words[i] & kept) | (codes[i] >> 8 * plane & mask) << shift;
  }
}

}  // namespace

int IntegerPacking::columns_per_word() const {
  if (format == PackFormat::bits) return 32;
  if (format == PackFormat::bits_with_missing) return kMissingBits;
  return format == PackFormat::words ? 1 : 4;
}

std::int64_t IntegerPacking::capacity() const {
  if (format == PackFormat::bytes) return std::int64_t{1} << 8 * byte_planes;
  if (format == PackFormat::bytes_with_missing) return 128;
  return format == PackFormat::words ? kMissingCode : 2;
}

std::optional<IntegerPacking> choose_packing(IntegerSum sum_kind, const IntegerRange& integers) {
  if (sum_kind == IntegerSum::presences) {
    return IntegerPacking{integers.has_missing ? PackFormat::bits_with_missing : PackFormat::bits};
  }
  if (sum_kind == IntegerSum::none || !integers.all_integers) return std::nullopt;
  for (IntegerPacking packing :
       {IntegerPacking{PackFormat::bytes}, IntegerPacking{PackFormat::bytes, 2},
        IntegerPacking{PackFormat::bytes, 3}, IntegerPacking{PackFormat::bytes_with_missing},
        IntegerPacking{PackFormat::words}}) {
    if (integers.has_missing && !packing.allows_missing()) continue;
    if (packing.byte_planes > 1 && sum_kind != IntegerSum::squared_diffs) continue;
    const std::int64_t capacity = packing.capacity();
    const std::int64_t span = integers.max - integers.min;
    if (span >= capacity) continue;
    if (integers.min < 0 || integers.max >= capacity) {
      // A sample usually misses the lowest value, but not by more than its own span.
      const std::int64_t margin =
          integers.is_sample ? std::min(span, (capacity - 1 - span) / 2) : 0;
      packing.origin = static_cast<std::int32_t>(
          std::clamp(integers.min - margin, -kMaxInteger, kMaxInteger - capacity + 1));
    }
    return packing;
  }
  return std::nullopt;
}

void PackStats::add(const PackStats& other) {
  *this = {fits && other.fits, has_missing || other.has_missing, max_diff_sum + other.max_diff_sum,
           max_square_sum + other.max_square_sum};
}

// The bounds are rounded sums themselves, but rounding never takes 2^53 or more below 2^53.
bool PackStats::is_exact(IntegerSum sum_kind) const {
  if (sum_kind == IntegerSum::squared_diffs) return max_square_sum < 0x1p53;
  return sum_kind != IntegerSum::diffs || max_diff_sum < 0x1p53;
}

PackStats pack_integers(const MatrixView& block, const IntegerPacking& packing,
                        std::uint32_t* words, std::int64_t plane_stride) {
  const int per_word = packing.columns_per_word();
  PackStats found;
  std::array<std::uint32_t, kChunkRows> codes;
  for (std::int64_t first = 0; first < block.columns && found.fits; first += per_word) {
    const auto positions =
        static_cast<int>(std::min<std::int64_t>(per_word, block.columns - first));
    std::uint32_t* column = words + first / per_word * packing.byte_planes * plane_stride;
    std::uint32_t seen = 0;
    for (std::int64_t row = 0; row < block.rows; row += kChunkRows) {
      const Range rows{row, std::min(kChunkRows, block.rows - row)};
      for (int position = 0; position < positions; ++position) {
        const Code all =
            find_codes(block.block(rows, {first + position, 1}), packing, codes.data());
        seen |= all.value;
        found.has_missing |= all.is_missing != 0;
        for (int i = 0; i < packing.byte_planes; ++i) {
          insert_codes(codes.data(), rows.count, packing, i, position,
                       column + i * plane_stride + row);
        }
      }
    }
    found.fits = seen < packing.capacity() && (packing.allows_missing() || !found.has_missing);
    // `seen` is the bitwise OR of these columns' codes, so no difference of two of them exceeds it.
    found.max_diff_sum += static_cast<double>(seen) * positions;
    found.max_square_sum += static_cast<double>(seen) * seen * positions;
  }
  return found;
}

}  // namespace gpustats::cuda
