#pragma once

#include <cstdint>

#include "base/portability.h"
#include "distance/cuda/integer_packing.h"
#include "distance/metric.h"
#include "pairwise/cuda/launch.h"

// Each Reduction, on a word of each of two rows. add() has the metric's kSums sums, and after them
// the count of dropped columns. The host's forms of the instructions are for the stand-ins.

namespace gpustats::cuda {

GPUSTATS_INLINE std::uint32_t count_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  std::uint32_t count = 0;
  for (; word != 0; word &= word - 1) ++count;
  return count;
#endif
}

GPUSTATS_INLINE std::uint32_t plus_gap(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __usad(a, b, sum);
#else
  return sum + (a > b ? a - b : b - a);
#endif
}

GPUSTATS_INLINE std::uint32_t byte_of(std::uint32_t word, int i) {
  return word >> 8 * i & UINT8_MAX;
}

GPUSTATS_INLINE std::uint32_t byte_gaps(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __vabsdiffu4(a, b);
#else
  std::uint32_t gaps = 0;
  for (int i = 0; i < 4; ++i) gaps |= plus_gap(0, byte_of(a, i), byte_of(b, i)) << 8 * i;
  return gaps;
#endif
}

GPUSTATS_INLINE std::uint32_t plus_byte_gaps(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
  for (int i = 0; i < 4; ++i) sum += byte_of(byte_gaps(a, b), i);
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

struct BitPresencesWithGaps : BitPresences {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t gaps = (a | b) >> kGapBits;
    const std::uint32_t usable = gaps ^ UINT16_MAX;
    BitPresences::add(sums, a & usable, b & usable);
    sums[2] += count_bits(gaps);
  }
};

struct ByteGaps : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_byte_gaps(sums[0], a, b);
  }
};

// A comparison of words is one of their top bytes, whatever lies below.
struct LargestByteGap : Summing {
  static constexpr bool kTakesLargest = true;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t gaps = byte_gaps(a, b);
    for (int i = 0; i < 4; ++i) sums[0] = larger(sums[0], gaps << 8 * i);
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

struct SquaredByteGaps : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_byte_products(sums[0], byte_gaps(a, b), byte_gaps(a, b));
  }
};

// A step on bytes, in which a missing value makes both of its column's zero.
template <class Step>
struct WithGaps : Step {
  GPUSTATS_INLINE static void add(std::uint32_t* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t gaps = (a | b) & 0x80808080;
    const std::uint32_t usable = ~(gaps / 128 * UINT8_MAX);
    Step::add(sums, a & usable, b & usable);
    sums[1] += count_bits(gaps);
  }
};

struct PlainWordGaps : Summing {
  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = plus_gap(sums[0], a, b);
  }
};

struct LargestPlainWordGap : Summing {
  static constexpr bool kTakesLargest = true;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    sums[0] = larger(sums[0], plus_gap(0, a, b));
  }
};

template <Reduction kReduction>
struct WordGaps : Summing {
  using Sum = std::uint64_t;
  static constexpr bool kTakesLargest = kReduction == Reduction::largest_gap;

  GPUSTATS_INLINE static void add(Sum* sums, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t dropped = (a | b) / kGapCode;
    const std::uint32_t gap = dropped == 0 ? plus_gap(0, a, b) : 0;
    if constexpr (kReduction == Reduction::squared_gaps) sums[0] += Sum{gap} * gap;
    if constexpr (kReduction == Reduction::gaps) sums[0] += gap;
    if constexpr (kReduction == Reduction::mismatches) sums[0] = low(sums[0]) + (gap != 0 ? 1 : 0);
    if constexpr (kTakesLargest) sums[0] = larger(low(sums[0]), gap);
    sums[1] = low(sums[1]) + dropped;
  }
  // Says that a sum needs no more than 32 bits, which saves a register and a carry.
  GPUSTATS_INLINE static std::uint32_t low(Sum sum) { return static_cast<std::uint32_t>(sum); }
};

// Squared gaps of Packing::bytes are not among these: they are products, for the tensor cores.
template <class Visit>
void with_reduction(const Reducing& job, Visit visit) {
  if (job.packing == Packing::bits) return visit(BitPresences{});
  if (job.packing == Packing::bits_with_gaps) return visit(BitPresencesWithGaps{});
  const auto choose = [&](auto on_bytes, auto on_plain_words, auto on_words) {
    if (job.packing == Packing::bytes) return visit(on_bytes);
    if (job.packing == Packing::bytes_with_gaps) return visit(WithGaps<decltype(on_bytes)>{});
    return job.plain ? visit(on_plain_words) : visit(on_words);
  };
  if (job.reduction == Reduction::gaps) {
    return choose(ByteGaps{}, PlainWordGaps{}, WordGaps<Reduction::gaps>{});
  }
  if (job.reduction == Reduction::largest_gap) {
    return choose(LargestByteGap{}, LargestPlainWordGap{}, WordGaps<Reduction::largest_gap>{});
  }
  if (job.reduction == Reduction::mismatches) {
    const WordGaps<Reduction::mismatches> on_words;
    return choose(ByteMismatches{}, on_words, on_words);
  }
  if (job.packing == Packing::bytes_with_gaps) return visit(WithGaps<SquaredByteGaps>{});
  visit(WordGaps<Reduction::squared_gaps>{});
}

// Adds one launch's sums for a cell to its carry, which is that of the metric in double precision.
template <class Step, class Sum>
GPUSTATS_INLINE void carry_over(const Launch& launch, std::int64_t offset, const Sum* sums) {
  for (int i = 0; i <= Step::kSums; ++i) {
    double& carried = launch.plane<double>(i)[offset];
    const double before = launch.first ? 0 : carried;
    const auto sum = static_cast<double>(sums[i]);
    carried = Step::kTakesLargest && i == 0 ? (sum > before ? sum : before) : before + sum;
  }
}

}  // namespace gpustats::cuda
