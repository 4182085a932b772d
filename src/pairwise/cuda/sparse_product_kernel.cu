#include <cstdint>

#include "pairwise/cuda/sparse_product.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// Gustavson's algorithm. A warp takes one row of `right` and a band of the rows of `left`, whose
// sums it keeps in shared memory. For each entry of its row in turn, it adds that multiple of the
// band's part of a column of `left`. No two entries of a column share a sum, so it needs no
// atomics.

namespace gpustats::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kBandRows = 1024;
// The entries that a thread loads before it adds them.
constexpr int kLoads = 4;

__global__ void __launch_bounds__(kWarps* kWarp)
    sparse_product_kernel(const SparseMatrix left, Range rows, const SparseMatrix right,
                          Range columns, double* __restrict__ values) {
  __shared__ double all_sums[kWarps][kBandRows];
  const std::int64_t column = std::int64_t{blockIdx.x} * kWarps + warp();
  if (column >= columns.count) return;
  double* sums = all_sums[warp()];
  const std::int64_t offset = std::int64_t{blockIdx.y} * kBandRows;
  const auto top = static_cast<int>(rows.first + offset);
  const int height = static_cast<int>(min(std::int64_t{kBandRows}, rows.count - offset));
  for (int i = lane(); i < height; i += kWarp) sums[i] = 0;
  __syncwarp();

  const std::int64_t last = right.starts[columns.first + column + 1];
  for (std::int64_t next = right.starts[columns.first + column]; next < last; next += kWarp) {
    // Each lane finds the band's part of the column for one entry.
    unsigned own_first = 0;
    unsigned own_end = 0;
    double own_factor = 0;
    if (next + lane() < last) {
      const int k = right.indices[next + lane()];
      const int end = left.starts[k + 1];
      own_factor = right.values[next + lane()];
      const int first = first_at_least(left.indices, left.starts[k], end, top);
      own_first = first;
      own_end = first_at_least(left.indices, first, first + min(end - first, height), top + height);
    }
    for (unsigned pending = __ballot_sync(kAllLanes, own_first < own_end ? 1 : 0); pending != 0;
         pending &= pending - 1) {
      const int from = __ffs(static_cast<int>(pending)) - 1;
      const unsigned end = __shfl_sync(kAllLanes, own_end, from);
      const double factor = __shfl_sync(kAllLanes, own_factor, from);
      for (unsigned entry = __shfl_sync(kAllLanes, own_first, from) + lane(); entry < end;
           entry += kLoads * kWarp) {
        int places[kLoads];
        double loaded[kLoads];
#pragma unroll
        for (int i = 0; i < kLoads; ++i) {
          const unsigned own = entry + i * kWarp;
          places[i] = own < end ? __ldg(left.indices + own) - top : -1;
          loaded[i] = own < end ? __ldg(left.values + own) : 0;
        }
#pragma unroll
        for (int i = 0; i < kLoads; ++i) {
          if (places[i] >= 0) loaded[i] = sums[places[i]] + loaded[i] * factor;
        }
#pragma unroll
        for (int i = 0; i < kLoads; ++i) {
          if (places[i] >= 0) sums[places[i]] = loaded[i];
        }
      }
      __syncwarp();
    }
  }
  for (int i = lane(); i < height; i += kWarp) values[column * rows.count + offset + i] = sums[i];
}

}  // namespace

void launch_sparse_product(const SparseMatrix& left, Range rows, const SparseMatrix& right,
                           Range columns, double* values, cudaStream_t stream) {
  const dim3 grid(static_cast<unsigned>(ceil_div(columns.count, kWarps)),
                  static_cast<unsigned>(ceil_div(rows.count, kBandRows)));
  sparse_product_kernel<<<grid, kWarps * kWarp, 0, stream>>>(left, rows, right, columns, values);
  check(cudaGetLastError(), "multiply on the GPU");
}

}  // namespace gpustats::cuda
