#include "distance/cuda/integer_packing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/numeric.h"

// The loops over values here are in a form that vectorises with SSE2 alone.

namespace gpustats::cuda {
namespace {

// The rows whose codes and words stay in the first-level cache.
constexpr std::int64_t kChunkRows = 1024;

// `value` is 0 if `gap` is 1, and is past any capacity for a number that has no code.
struct Code {
  std::uint32_t value;
  std::uint32_t gap;
};

struct Halves {
  std::uint32_t high;
  std::uint32_t low;

  explicit Halves(double value)
      : high(static_cast<std::uint32_t>(same_bits<std::uint64_t>(value) >> 32)),
        low(static_cast<std::uint32_t>(same_bits<std::uint64_t>(value))) {}
};

Code code_unless(bool gap, std::uint32_t value) {
  const std::uint32_t flag = gap ? 1 : 0;
  return {value & (flag - 1), flag};
}

struct Presence {
  Code operator()(std::int32_t value) const {
    return code_unless(value == kMissingInteger, value != 0 ? 1 : 0);
  }
  Code operator()(double value) const {
    const Halves bits(value);
    return code_unless((~bits.high & 0x7ff00000) == 0, (bits.high << 1 | bits.low) != 0 ? 1 : 0);
  }
};

// The codes from `origin` on all stand for R's integers, so no other value can wrap round to one.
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
    return code_unless(is_nan, whole.low | (has_code ? 0 : kGapCode));
  }
};

// Returns all the codes' bits together.
template <class Stored, class Coder>
Code find_codes(const Stored* __restrict values, std::int64_t count, Coder coder, int gap_bit,
                std::uint32_t* __restrict codes) {
  std::uint32_t seen = 0;
  std::uint32_t gaps = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const Code code = coder(values[i]);
    codes[i] = code.value | code.gap << gap_bit;
    seen |= code.value;
    gaps |= code.gap;
  }
  return {seen, gaps};
}

Code find_codes(const Operand& column, const Coding& coding, std::uint32_t* codes) {
  const int gap_bit = coding.packing == Packing::bytes_with_gaps ? 7 : 31;
  return with_values(column, [&](const auto* values) {
    return coding.columns_per_word() >= kGapBits
               ? find_codes(values, column.rows, Presence{}, kGapBits, codes)
               : find_codes(values, column.rows, Offset{coding.origin}, gap_bit, codes);
  });
}

// Puts the codes of a word's `place`th column in it.
void merge(const std::uint32_t* __restrict codes, std::int64_t count, const Coding& coding,
           int plane, int place, std::uint32_t* __restrict words) {
  const bool bytes = coding.columns_per_word() == 4;
  const std::uint32_t mask = bytes ? UINT8_MAX : UINT32_MAX;
  const std::uint32_t kept = place == 0 ? 0 : UINT32_MAX;
  const int shift = bytes ? 8 * place : place;
  for (std::int64_t i = 0; i < count; ++i) {
    words[i] = (words[i] & kept) | (codes[i] >> 8 * plane & mask) << shift;
  }
}

}  // namespace

int Coding::columns_per_word() const {
  if (packing == Packing::bits) return 32;
  if (packing == Packing::bits_with_gaps) return kGapBits;
  return packing == Packing::words ? 1 : 4;
}

std::int64_t Coding::capacity() const {
  if (packing == Packing::bytes) return std::int64_t{1} << 8 * planes;
  if (packing == Packing::bytes_with_gaps) return 128;
  return packing == Packing::words ? kGapCode : 2;
}

std::optional<Coding> choose_coding(Reduction reduction, const Survey& survey) {
  if (reduction == Reduction::presences) {
    return Coding{survey.gaps ? Packing::bits_with_gaps : Packing::bits};
  }
  if (reduction == Reduction::none || !survey.whole) return std::nullopt;
  for (Coding coding :
       {Coding{Packing::bytes}, Coding{Packing::bytes, 2}, Coding{Packing::bytes, 3},
        Coding{Packing::bytes_with_gaps}, Coding{Packing::words}}) {
    if (survey.gaps && !coding.takes_gaps()) continue;
    if (coding.planes > 1 && reduction != Reduction::squared_gaps) continue;
    const std::int64_t capacity = coding.capacity();
    const std::int64_t span = survey.highest - survey.lowest;
    if (span >= capacity) continue;
    if (survey.lowest < 0 || survey.highest >= capacity) {
      // A sample mostly misses the lowest value, but not by more than its own span.
      const std::int64_t margin = survey.is_sample ? std::min(span, (capacity - 1 - span) / 2) : 0;
      coding.origin = static_cast<std::int32_t>(
          std::clamp(survey.lowest - margin, -kLargestInteger, kLargestInteger - capacity + 1));
    }
    return coding;
  }
  return std::nullopt;
}

void Findings::add(const Findings& other) {
  *this = {fits && other.fits, gaps || other.gaps, most_gaps + other.most_gaps,
           most_squares + other.most_squares};
}

// Rounding to nearest never takes a sum from 2^53 or more to less.
bool Findings::is_exact(Reduction reduction) const {
  if (reduction == Reduction::squared_gaps) return most_squares < 0x1p53;
  return reduction != Reduction::gaps || most_gaps < 0x1p53;
}

Findings encode(const Operand& block, const Coding& coding, std::uint32_t* words,
                std::int64_t plane) {
  const int per_word = coding.columns_per_word();
  Findings found;
  std::array<std::uint32_t, kChunkRows> codes;
  for (std::int64_t first = 0; first < block.columns && found.fits; first += per_word) {
    const auto places = static_cast<int>(std::min<std::int64_t>(per_word, block.columns - first));
    std::uint32_t* column = words + first / per_word * coding.planes * plane;
    std::uint32_t seen = 0;
    for (std::int64_t row = 0; row < block.rows; row += kChunkRows) {
      const Range rows{row, std::min(kChunkRows, block.rows - row)};
      for (int place = 0; place < places; ++place) {
        const Code all = find_codes(block.block(rows, {first + place, 1}), coding, codes.data());
        seen |= all.value;
        found.gaps |= all.gap != 0;
        for (int i = 0; i < coding.planes; ++i) {
          merge(codes.data(), rows.count, coding, i, place, column + i * plane + row);
        }
      }
    }
    found.fits = seen < coding.capacity() && (coding.takes_gaps() || !found.gaps);
    found.most_gaps += static_cast<double>(seen) * places;
    found.most_squares += static_cast<double>(seen) * seen * places;
  }
  return found;
}

}  // namespace gpustats::cuda
