#pragma once

#include <algorithm>
#include <cstdint>

#include "pairwise/cpu/tile_loop.h"

// One tile of a product, compiled once for each instruction set.
namespace gpustats::cpu {

// Both the step and the epilogue of a product's TileLoop.
template <class Isa>
struct DotProduct {
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    sums[0] = Isa::multiply_add(a, b, sums[0]);
  }

  template <class Real>
  GPUSTATS_INLINE double operator()(const Real* sum, std::int64_t /*row*/,
                                    std::int64_t /*column*/) const {
    return *sum;
  }
};

template <class Isa, class V>
bool multiply_tile(const PairwiseProblem& problem, const TileWork& work) {
  TileLoop<Isa, V, Summation::blocked> loop(problem, work);
  loop.clear_planes(0, 1);
  bool finite = true;
  for (std::int64_t first = 0; first < problem.inner_dim(); first += kKTileSize) {
    const Range inner{first, std::min(kKTileSize, problem.inner_dim() - first)};
    finite &= loop.pack_k_tile(inner) != Contents::anything;
    loop.template mainloop<1, false>(DotProduct<Isa>{}, inner.count);
  }
  loop.store(DotProduct<Isa>{});
  return finite;
}

template <class Isa>
bool product_tile_with(const PairwiseProblem& problem, const TileWork& work) {
  return problem.arithmetic == DType::float32
             ? multiply_tile<Isa, typename Isa::Floats>(problem, work)
             : multiply_tile<Isa, typename Isa::Doubles>(problem, work);
}

}  // namespace gpustats::cpu
