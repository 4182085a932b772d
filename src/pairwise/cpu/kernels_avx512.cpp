#include "pairwise/cpu/prelude.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_TARGET("avx512f,avx512dq")
#include "pairwise/cpu/tile_loop.h"

namespace gpustats::cpu {
namespace {

struct Avx512 {
  using Doubles = double __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  static constexpr int kRegisters = 32;

  static Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
};

}  // namespace

const Kernels kAvx512Kernels{"avx512", distance_tile<Avx512>, product_tile<Avx512>};

}  // namespace gpustats::cpu
GPUSTATS_END_TARGET
#endif
