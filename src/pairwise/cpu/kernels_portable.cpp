#include "pairwise/cpu/tile_loop.h"

namespace gpustats::cpu {
namespace {

// SSE2, NEON, or whatever the compiler makes of 16-byte vectors.
struct Portable {
  using Doubles = double __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  static constexpr int kRegisters = 16;

  template <class V>
  static V multiply_add(V a, V b, V c) {
    return a * b + c;
  }
};

}  // namespace

const Kernels kPortableKernels{"portable", distance_tile<Portable>, product_tile<Portable>};

}  // namespace gpustats::cpu
