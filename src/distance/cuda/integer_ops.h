#pragma once

#include <cstdint>

#include "base/numeric.h"
#include "base/portability.h"
#include "distance/cuda/integer_packing.h"
#include "distance/cuda/kernels.h"
#include "distance/metric.h"

// The operations that compute each IntegerSum on packed operands. The host versions of the CUDA
// intrinsics are for the fake CUDA.

namespace gpustats::cuda {

// sum + |a - b|
GPUSTATS_INLINE std::uint32_t plus_diff(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __usad(a, b, sum);
#else
  return sum + (a > b ? a - b : b - a);
#endif
}

GPUSTATS_INLINE std::uint32_t byte_of(std::uint32_t word, int i) {
  return word >> 8 * i & UINT8_MAX;
}

// |a - b| in each of the four bytes
GPUSTATS_INLINE std::uint32_t byte_diffs(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __vabsdiffu4(a, b);
#else
  std::uint32_t diffs = 0;
  for (int i = 0; i < 4; ++i) diffs |= plus_diff(0, byte_of(a, i), byte_of(b, i)) << 8 * i;
  return diffs;
#endif
}

GPUSTATS_INLINE std::uint32_t plus_byte_diffs(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
  for (int i = 0; i < 4; ++i) sum += byte_of(byte_diffs(a, b), i);
#endif
  return sum;
}

GPUSTATS_INLINE std::uint32_t plus_byte_products(std::uint32_t sum, std::uint32_t a,
                                                 std::uint32_t b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  return __dp4a(a, b, sum);
#else
  for (int i = 0; i < 4; ++i) sum += byte_of(a, i) * byte_of(b, i);
  return sum;
#endif
}

// The base of every operation. Its add(sums, a, b) takes one word of each of two rows. `sums` has
// the metric's kSums sums, and then the count of dropped columns. finish() follows a launch's last
// word. kTakesMax says that the first sum is a maximum.
struct IntegerOpDefaults {
  using Sum = std::uint32_t;
  static constexpr int kSums = 1;
  static constexpr bool kTakesMax = false;

  GPUSTATS_INLINE static void finish(void* /*sums*/) {}
};

// Counts the columns where just one value is non-zero, and those where either is.
struct BitPresences : IntegerOpDefaults {
  static constexpr int kSums = 2;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] += count_bits(a ^ b);
    sums[1] += count_bits(a | b);
  }
};

struct BitPresencesWithMissing : BitPresences {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t missing = (a | b) >> kMissingBits;
    const std::uint32_t usable = missing ^ UINT16_MAX;
    BitPresences::add(sums, a & usable, b & usable);
    sums[2] += count_bits(missing);
  }
};

struct ByteDiffs : IntegerOpDefaults {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_byte_diffs(sums[0], a, b);
  }
};

// Each byte is shifted to the top in turn. The larger word has the larger top byte, whatever lies
// below it, so finish() need only shift the result down.
struct MaxByteDiff : IntegerOpDefaults {
  static constexpr bool kTakesMax = true;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t diffs = byte_diffs(a, b);
    for (int i = 0; i < 4; ++i) sums[0] = larger(sums[0], diffs << 8 * i);
  }
  GPUSTATS_INLINE static void finish(Sum* sums) { sums[0] >>= 24; }
};

// Adding 127 to a byte's low bits carries into its top one unless they are all zero.
struct ByteMismatches : IntegerOpDefaults {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    constexpr std::uint32_t kLow = 0x7f7f7f7f;
    sums[0] += count_bits(((((a ^ b) & kLow) + kLow) | (a ^ b)) & ~kLow);
  }
};

struct SquaredByteDiffs : IntegerOpDefaults {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_byte_products(sums[0], byte_diffs(a, b), byte_diffs(a, b));
  }
};

// A byte operation for PackFormat::bytes_with_missing. Where either value is missing, it zeroes
// both and counts the column as dropped.
template <class Op>
struct WithMissing : Op {
  GPUSTATS_INLINE static void add(std::uint32_t* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t missing = (a | b) & 0x80808080;
    const std::uint32_t usable = ~(missing / 128 * UINT8_MAX);
    Op::add(sums, a & usable, b & usable);
    sums[1] += count_bits(missing);
  }
};

// The two Plain operations are for PackFormat::words with IntegerOp::plain, where 32 bits suffice.
struct PlainWordDiffs : IntegerOpDefaults {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_diff(sums[0], a, b);
  }
};

struct MaxPlainWordDiff : IntegerOpDefaults {
  static constexpr bool kTakesMax = true;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = larger(sums[0], plus_diff(0, a, b));
  }
};

// The general operation on PackFormat::words, with missing values and 64-bit sums.
template <IntegerSum kIntegerSum>
struct WordDiffs : IntegerOpDefaults {
  using Sum = std::uint64_t;
  static constexpr bool kTakesMax = kIntegerSum == IntegerSum::max_diff;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t dropped = (a | b) / kMissingCode;
    const std::uint32_t diff = dropped == 0 ? plus_diff(0, a, b) : 0;
    if constexpr (kIntegerSum == IntegerSum::squared_diffs) sums[0] += Sum{diff} * diff;
    if constexpr (kIntegerSum == IntegerSum::diffs) sums[0] += diff;
    if constexpr (kIntegerSum == IntegerSum::mismatches)
      sums[0] = low(sums[0]) + (diff != 0 ? 1 : 0);
    if constexpr (kTakesMax) sums[0] = larger(low(sums[0]), diff);
    sums[1] = low(sums[1]) + dropped;
  }
  // Tells the compiler that a sum fits in 32 bits, which saves a register and an add-with-carry.
  GPUSTATS_INLINE static std::uint32_t low(Sum sum) { return static_cast<std::uint32_t>(sum); }
};

// Calls `visit` with the operation that `op` selects. Squared differences of PackFormat::bytes are
// not among them: launch_squared_diffs() computes those on the tensor cores.
template <class Visit>
void with_integer_op(const IntegerOp& op, Visit visit) {
  if (op.format == PackFormat::bits) return visit(BitPresences{});
  if (op.format == PackFormat::bits_with_missing) return visit(BitPresencesWithMissing{});
  const auto choose = [&](auto on_bytes, auto on_plain_words, auto on_words) {
    if (op.format == PackFormat::bytes) return visit(on_bytes);
    if (op.format == PackFormat::bytes_with_missing)
      return visit(WithMissing<decltype(on_bytes)>{});
    return op.plain ? visit(on_plain_words) : visit(on_words);
  };
  if (op.sum_kind == IntegerSum::diffs) {
    return choose(ByteDiffs{}, PlainWordDiffs{}, WordDiffs<IntegerSum::diffs>{});
  }
  if (op.sum_kind == IntegerSum::max_diff) {
    return choose(MaxByteDiff{}, MaxPlainWordDiff{}, WordDiffs<IntegerSum::max_diff>{});
  }
  if (op.sum_kind == IntegerSum::mismatches) {
    const WordDiffs<IntegerSum::mismatches> on_words;
    return choose(ByteMismatches{}, on_words, on_words);
  }
  if (op.format == PackFormat::bytes_with_missing) return visit(WithMissing<SquaredByteDiffs>{});
  visit(WordDiffs<IntegerSum::squared_diffs>{});
}

// Adds one launch's sums for an element to its partials, which are doubles, laid out as
// launch_distances() expects them.
template <class Op, class Sum>
GPUSTATS_INLINE void add_to_partials(const Launch& launch, std::int64_t offset, const Sum* sums) {
  for (int i = 0; i <= Op::kSums; ++i) {
    double& partial = launch.plane<double>(i)[offset];
    const double before = launch.first ? 0 : partial;
    const auto sum = static_cast<double>(sums[i]);
    partial = Op::kTakesMax && i == 0 ? (sum > before ? sum : before) : before + sum;
  }
}

}  // namespace gpustats::cuda
