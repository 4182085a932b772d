#include <cstdint>

#include "distance/cuda/integer_ops.h"
#include "pairwise/cuda/launch.h"
#include "pairwise/cuda/tile_loop.h"
#include "runtime/cuda/check.h"

// The kernels that reduce coded operands in integer arithmetic.

namespace gpustats::cuda {
namespace {

template <class Step>
__global__ void __launch_bounds__(kBlockThreads, 2) reduction_kernel(const Launch launch) {
  if (is_above_diagonal(launch.cells)) return;
  typename Step::Sum sums[Medium::kPairs][Step::kSums + 1] = {};
  sweep<Medium, std::uint32_t, std::uint32_t, false>(
      launch, static_cast<int>(launch.left.columns),
      [&](int pair, std::uint32_t a, std::uint32_t b) { Step::add(sums[pair], a, b); });
  Medium::for_each_kept(launch.cells, [&](int pair, unsigned offset, auto /*i*/, auto /*j*/) {
    Step::close(sums[pair]);
    carry_over<Step>(launch, offset, sums[pair]);
  });
}

}  // namespace

void launch_reduction(const Reducing& job, const Launch& launch) {
  with_reduction(job, [&](auto step) {
    reduction_kernel<decltype(step)>
        <<<Medium::grid(launch.cells), kBlockThreads, 0, launch.stream>>>(launch);
  });
  check(cudaGetLastError(), "start the integer kernel");
}

}  // namespace gpustats::cuda
