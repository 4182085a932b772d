#include "pairwise/cpu/prelude.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_TARGET("avx2,fma")
#include "pairwise/cpu/tile_loop.h"

namespace gpustats::cpu {
namespace {

struct Avx2 {
  using Doubles = double __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  static constexpr int kRegisters = 16;

  static Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
};

}  // namespace

const Kernels kAvx2Kernels{"avx2", distance_tile<Avx2>, product_tile<Avx2>};

}  // namespace gpustats::cpu
GPUSTATS_END_TARGET
#endif
