#pragma once

#include <cstdint>

#include "base/numeric.h"
#include "base/portability.h"
#include "distance/cuda/integer_packing.h"
#include "distance/cuda/kernels.h"
#include "distance/metric.h"

// Each IntegerSum, on a word of each of two rows. add() has the metric's kSums sums, and after them
// the count of dropped columns. The host's forms of the instructions are for the stand-ins.

namespace gpustats::cuda {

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

struct Summing {
  using Sum = std::uint32_t;
  static constexpr int kSums = 1;
  static constexpr bool kTakesLargest = false;

  GPUSTATS_INLINE static void close(void* /*sums*/) {}
};

// Where just one is not zero, and where either is.
struct BitPresences : Summing {
  static constexpr int kSums = 2;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] += count_bits(a ^ b);
    sums[1] += count_bits(a | b);
  }
};

struct BitPresencesWithMissing : BitPresences {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t diffs = (a | b) >> kMissingBits;
    const std::uint32_t usable = diffs ^ UINT16_MAX;
    BitPresences::add(sums, a & usable, b & usable);
    sums[2] += count_bits(diffs);
  }
};

struct ByteDiffs : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_byte_diffs(sums[0], a, b);
  }
};

// A comparison of words is one of their top bytes, whatever lies below.
struct MaxByteDiff : Summing {
  static constexpr bool kTakesLargest = true;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t diffs = byte_diffs(a, b);
    for (int i = 0; i < 4; ++i) sums[0] = larger(sums[0], diffs << 8 * i);
  }
  GPUSTATS_INLINE static void close(Sum* sums) { sums[0] >>= 24; }
};

// Adding 127 to a byte's low bits carries into its top one unless they are all zero.
struct ByteMismatches : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    constexpr std::uint32_t kLow = 0x7f7f7f7f;
    sums[0] += count_bits(((((a ^ b) & kLow) + kLow) | (a ^ b)) & ~kLow);
  }
};

struct SquaredByteDiffs : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_byte_products(sums[0], byte_diffs(a, b), byte_diffs(a, b));
  }
};

// A step on bytes, in which a missing value makes both of its column's zero.
template <class Op>
struct WithMissing : Op {
  GPUSTATS_INLINE static void add(std::uint32_t* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t diffs = (a | b) & 0x80808080;
    const std::uint32_t usable = ~(diffs / 128 * UINT8_MAX);
    Op::add(sums, a & usable, b & usable);
    sums[1] += count_bits(diffs);
  }
};

struct PlainWordDiffs : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_diff(sums[0], a, b);
  }
};

struct MaxPlainWordDiff : Summing {
  static constexpr bool kTakesLargest = true;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = larger(sums[0], plus_diff(0, a, b));
  }
};

template <IntegerSum kIntegerSum>
struct WordDiffs : Summing {
  using Sum = std::uint64_t;
  static constexpr bool kTakesLargest = kIntegerSum == IntegerSum::max_diff;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t dropped = (a | b) / kMissingCode;
    const std::uint32_t diff = dropped == 0 ? plus_diff(0, a, b) : 0;
    if constexpr (kIntegerSum == IntegerSum::squared_diffs) sums[0] += Sum{diff} * diff;
    if constexpr (kIntegerSum == IntegerSum::diffs) sums[0] += diff;
    if constexpr (kIntegerSum == IntegerSum::mismatches)
      sums[0] = low(sums[0]) + (diff != 0 ? 1 : 0);
    if constexpr (kTakesLargest) sums[0] = larger(low(sums[0]), diff);
    sums[1] = low(sums[1]) + dropped;
  }
  // Says that a sum needs no more than 32 bits, which saves a register and a carry.
  GPUSTATS_INLINE static std::uint32_t low(Sum sum) { return static_cast<std::uint32_t>(sum); }
};

// Squared gaps of PackFormat::bytes are not among these: they are products, for the tensor cores.
template <class Visit>
void with_integer_op(const IntegerOp& job, Visit visit) {
  if (job.format == PackFormat::bits) return visit(BitPresences{});
  if (job.format == PackFormat::bits_with_missing) return visit(BitPresencesWithMissing{});
  const auto choose = [&](auto on_bytes, auto on_plain_words, auto on_words) {
    if (job.format == PackFormat::bytes) return visit(on_bytes);
    if (job.format == PackFormat::bytes_with_missing)
      return visit(WithMissing<decltype(on_bytes)>{});
    return job.plain ? visit(on_plain_words) : visit(on_words);
  };
  if (job.sum_kind == IntegerSum::diffs) {
    return choose(ByteDiffs{}, PlainWordDiffs{}, WordDiffs<IntegerSum::diffs>{});
  }
  if (job.sum_kind == IntegerSum::max_diff) {
    return choose(MaxByteDiff{}, MaxPlainWordDiff{}, WordDiffs<IntegerSum::max_diff>{});
  }
  if (job.sum_kind == IntegerSum::mismatches) {
    const WordDiffs<IntegerSum::mismatches> on_words;
    return choose(ByteMismatches{}, on_words, on_words);
  }
  if (job.format == PackFormat::bytes_with_missing) return visit(WithMissing<SquaredByteDiffs>{});
  visit(WordDiffs<IntegerSum::squared_diffs>{});
}

// Adds one launch's sums for a cell to its carry, which is that of the metric in double precision.
template <class Op, class Sum>
GPUSTATS_INLINE void add_to_partials(const Launch& launch, std::int64_t offset, const Sum* sums) {
  for (int i = 0; i <= Op::kSums; ++i) {
    double& partial = launch.plane<double>(i)[offset];
    const double before = launch.first ? 0 : partial;
    const auto sum = static_cast<double>(sums[i]);
    partial = Op::kTakesLargest && i == 0 ? (sum > before ? sum : before) : before + sum;
  }
}

}  // namespace gpustats::cuda
