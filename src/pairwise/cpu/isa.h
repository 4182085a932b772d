#pragma once

// The instruction sets as template arguments, for the files named *_avx2.cpp, *_avx512.cpp and
// *_portable.cpp. Such a file includes this first, then turns its instruction set on, and only then
// includes its kernel. So the headers below stay compiled for any processor.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "pairwise/cpu/run_tiles.h"

#ifdef GPUSTATS_X86_KERNELS
#include <immintrin.h>
#endif

#define GPUSTATS_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define GPUSTATS_BEGIN_TARGET(features) \
  GPUSTATS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define GPUSTATS_END_TARGET GPUSTATS_PRAGMA(clang attribute pop)
#else
#define GPUSTATS_BEGIN_TARGET(features) \
  GPUSTATS_PRAGMA(GCC push_options) GPUSTATS_PRAGMA(GCC target(features))
#define GPUSTATS_END_TARGET GPUSTATS_PRAGMA(GCC pop_options)
#endif

#define GPUSTATS_BEGIN_AVX2 GPUSTATS_BEGIN_TARGET("avx2,fma")
#define GPUSTATS_BEGIN_AVX512 GPUSTATS_BEGIN_TARGET("avx512f,avx512dq")

namespace gpustats::cpu {

// SSE2, NEON, or whatever the compiler makes of 16-byte vectors.
struct Portable {
  using Doubles = double __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  static constexpr int kRegisters = 16;

  template <class V>
  static V multiply_add(V a, V b, V c) {
    return a * b + c;
  }
  // A bit for each lane in which a >= b.
  static unsigned at_least(Floats a, Floats b) {
    const auto mask = a >= b;
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
  }
};

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX2
struct Avx2 {
  using Doubles = double __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  static constexpr int kRegisters = 16;

  static Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static unsigned at_least(Floats a, Floats b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ));
  }
};
GPUSTATS_END_TARGET

GPUSTATS_BEGIN_AVX512
struct Avx512 {
  using Doubles = double __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  static constexpr int kRegisters = 32;

  static Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static unsigned at_least(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ); }
};
GPUSTATS_END_TARGET
#endif

}  // namespace gpustats::cpu
