#include <cstdint>

#include "distance/cuda/integer_ops.h"
#include "distance/cuda/kernels.h"
#include "pairwise/cuda/tile_loop.h"
#include "runtime/cuda/check.h"

// The kernel that runs an operation of distance/cuda/integer_ops.h on packed operands.

namespace gpustats::cuda {
namespace {

template <class Op>
__global__ void __launch_bounds__(kBlockThreads, 2) integer_kernel(const Launch launch) {
  if (is_above_diagonal(launch.shape)) return;
  typename Op::Sum sums[Medium::kPairs][Op::kSums + 1] = {};
  mainloop<Medium, std::uint32_t, std::uint32_t, false>(
      launch, static_cast<int>(launch.left.columns),
      [&](int pair, std::uint32_t a, std::uint32_t b) { Op::add(sums[pair], a, b); });
  Medium::for_each_kept(launch.shape, [&](int pair, unsigned offset, auto /*i*/, auto /*j*/) {
    Op::finish(sums[pair]);
    add_to_partials<Op>(launch, offset, sums[pair]);
  });
}

}  // namespace

void launch_integer_op(const IntegerOp& op, const Launch& launch) {
  with_integer_op(op, [&](auto chosen) {
    integer_kernel<decltype(chosen)>
        <<<Medium::grid(launch.shape), kBlockThreads, 0, launch.stream>>>(launch);
  });
  check(cudaGetLastError(), "start the integer kernel");
}

}  // namespace gpustats::cuda
