#include <cstdint>

#include "base/numeric.h"
#include "distance/cuda/integer_ops.h"
#include "distance/cuda/kernels.h"
#include "pairwise/cuda/tile_loop.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// Squared Euclidean distances of PackFormat::bytes on the tensor cores, as
//   sum (a - b)^2 = sum a^2 + sum b^2 - 2 sum a b,
// which is exact in integers. The product of byte planes s and t has the weight 256^(s + t).

namespace gpustats::cuda {
namespace {

// Four warps, each with a quarter of the block.
constexpr int kThreads = 4 * kWarp;
constexpr int kEdge = kPairwiseBlockEdge;
constexpr int kWarpEdge = kEdge / 2;
constexpr int kKTileSize = 16;
constexpr int kColumnsPerFetch = kThreads / kEdge;
constexpr int kFetches = kKTileSize / kColumnsPerFetch;
// A warp reads 8 rows of 4 columns at once, and the padding puts them in different memory banks.
using KTile = std::uint32_t[kKTileSize][kEdge + 8];

// A thread's accumulators, in mma.sync's layout: two elements of one row in each 8 x 8 square.
constexpr int kSquares = kWarpEdge / 8;
using Products = std::uint32_t[kSquares][kSquares][2];

__device__ int row_in(int square) { return warp() % 2 * kWarpEdge + 8 * square + lane() / 4; }
__device__ int column_in(int square, int element) {
  return warp() / 2 * kWarpEdge + 8 * square + lane() % 4 * 2 + element;
}

// Moves one thread's part of a row, every second column of words, from global to shared memory.
class RowReader {
 public:
  __device__ RowReader(const MatrixView& operand, std::int64_t first_row, int byte_planes)
      : fetch_stride_(kColumnsPerFetch * operand.stride),
        plane_stride_(operand.stride / byte_planes),
        columns_(static_cast<int>(operand.columns) - part()) {
    const std::int64_t wanted = first_row + row();
    first_ = static_cast<const std::uint32_t*>(operand.data) + part() * operand.stride +
             (wanted < operand.rows ? wanted : operand.rows - 1);
  }

  __device__ void fetch(int plane, int first_column) {
    const std::uint32_t* next =
        first_ + plane * plane_stride_ + first_column / kColumnsPerFetch * fetch_stride_;
#pragma unroll
    for (int i = 0; i < kFetches; ++i, next += fetch_stride_) {
      held_[i] = first_column + i * kColumnsPerFetch < columns_ ? __ldg(next) : 0;
    }
  }

  // Writes the fetched words to the k-tile, and returns the sum of the squares of their bytes.
  __device__ std::uint32_t store(KTile& k_tile) const {
    std::uint32_t squares = 0;
#pragma unroll
    for (int i = 0; i < kFetches; ++i) {
      k_tile[i * kColumnsPerFetch + part()][row()] = held_[i];
      squares = plus_byte_products(squares, held_[i], held_[i]);
    }
    return squares;
  }

  // What the products of two different planes add to the sum of squares.
  [[nodiscard]] __device__ std::uint64_t cross_terms(int s, int t) const {
    std::uint32_t sum = 0;
    const std::uint32_t* next = first_;
    for (int k = 0; k < columns_; k += kColumnsPerFetch, next += fetch_stride_) {
      sum =
          plus_byte_products(sum, __ldg(next + s * plane_stride_), __ldg(next + t * plane_stride_));
    }
    return std::uint64_t{sum} << 8 * (s + t);
  }

  __device__ static int row() { return thread_in_block() % kEdge; }
  __device__ static int part() { return thread_in_block() / kEdge; }

 private:
  const std::uint32_t* first_;
  std::int64_t fetch_stride_;
  std::int64_t plane_stride_;
  int columns_;
  std::uint32_t held_[kFetches] = {};
};

// Adds the products of 8 columns of words.
__device__ __forceinline__ void multiply(const KTile& left, const KTile& right, int first,
                                         Products& sums) {
#if __CUDA_ARCH__ >= 750
  std::uint32_t a[kSquares][2];
  std::uint32_t b[kSquares][2];
#pragma unroll
  for (int i = 0; i < 2 * kSquares; ++i) {
    const int k = first + i % 2 * 4 + lane() % 4;
    a[i / 2][i % 2] = left[k][row_in(i / 2)];
    b[i / 2][i % 2] = right[k][warp() / 2 * kWarpEdge + i / 2 * 8 + lane() / 4];
  }
#endif
#pragma unroll
  for (int element = 0; element < kSquares * kSquares; ++element) {
    const int i = element / kSquares;
    const int j = element % kSquares;
#if __CUDA_ARCH__ >= 800
    if (i % 2 == 1) continue;
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[i][j][0]), "+r"(sums[i][j][1]), "+r"(sums[i | 1][j][0]), "+r"(sums[i | 1][j][1])
        : "r"(a[i][0]), "r"(a[i | 1][0]), "r"(a[i][1]), "r"(a[i | 1][1]), "r"(b[j][0]),
          "r"(b[j][1]));
#elif __CUDA_ARCH__ >= 750
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+r"(sums[i][j][0]), "+r"(sums[i][j][1])
          : "r"(a[i][half]), "r"(b[j][half]));
    }
#else
    // Cards before Turing have no integer tensor cores.
#pragma unroll
    for (int term = 0; term < 16; ++term) {
      const int k = first + term / 2;
      std::uint32_t& sum = sums[i][j][term % 2];
      sum = plus_byte_products(sum, left[k][row_in(i)], right[k][column_in(j, term % 2)]);
    }
#endif
  }
}

// Consecutive thread blocks share their rows of `left`, which are then in the cache.
__global__ void __launch_bounds__(kThreads, 3)
    squared_diffs_kernel(const Launch launch, int byte_planes) {
  __shared__ KTile k_tiles[2][2];
  __shared__ std::uint64_t row_squares[2][kColumnsPerFetch][kEdge];
  const TileShape32 tile(launch.shape);
  const auto across = static_cast<unsigned>(ceil_div(launch.shape.columns, kEdge));
  const unsigned first_row = blockIdx.x / across * kEdge;
  const unsigned first_column = blockIdx.x % across * kEdge;
  if (launch.shape.packed && first_row < first_column) return;

  RowReader left(launch.left, first_row, byte_planes);
  RowReader right(launch.right, first_column, byte_planes);
  std::uint64_t totals[kSquares * kSquares * 2] = {};
  std::uint64_t squares[2] = {};
  int buffer = 0;
  for (int pass = 0; pass < byte_planes * byte_planes; ++pass) {
    const int s = pass / byte_planes;
    const int t = pass % byte_planes;
    Products sums = {};
    std::uint32_t own_squares[2] = {};
    left.fetch(s, 0);
    right.fetch(t, 0);
    // One barrier per k-tile is enough: a buffer is rewritten two barriers after it was filled.
    for (int k = 0; k < static_cast<int>(launch.left.columns); k += kKTileSize, buffer ^= 1) {
      own_squares[0] += left.store(k_tiles[buffer][0]);
      own_squares[1] += right.store(k_tiles[buffer][1]);
      __syncthreads();
      left.fetch(s, k + kKTileSize);
      right.fetch(t, k + kKTileSize);
#pragma unroll
      for (int first = 0; first < kKTileSize; first += 8) {
        multiply(k_tiles[buffer][0], k_tiles[buffer][1], first, sums);
      }
    }
#pragma unroll
    for (int element = 0; element < kSquares * kSquares * 2; ++element) {
      totals[element] +=
          std::uint64_t{sums[element / 2 / kSquares][element / 2 % kSquares][element % 2]}
          << 8 * (s + t);
    }
    squares[0] += s == t ? std::uint64_t{own_squares[0]} << 16 * s : left.cross_terms(s, t);
    squares[1] += s == t ? std::uint64_t{own_squares[1]} << 16 * s : right.cross_terms(s, t);
  }

  for (int side = 0; side < 2; ++side) {
    row_squares[side][RowReader::part()][RowReader::row()] = squares[side];
  }
  __syncthreads();
  const auto square_of = [](const auto& parts, int row) { return parts[0][row] + parts[1][row]; };
#pragma unroll
  for (int element = 0; element < kSquares * kSquares * 2; ++element) {
    const int row = row_in(element / 2 / kSquares);
    const int column = column_in(element / 2 % kSquares, element % 2);
    if (!tile.keeps(first_row + row, first_column + column)) continue;
    const std::uint64_t sums[2] = {
        square_of(row_squares[0], row) + square_of(row_squares[1], column) - 2 * totals[element],
        0};
    add_to_partials<IntegerOpDefaults>(launch, tile.offset(first_row + row, first_column + column),
                                       sums);
  }
}

}  // namespace

void launch_squared_diffs(int byte_planes, const Launch& launch) {
  const std::int64_t blocks =
      ceil_div(launch.shape.rows, kEdge) * ceil_div(launch.shape.columns, kEdge);
  squared_diffs_kernel<<<static_cast<unsigned>(blocks), kThreads, 0, launch.stream>>>(launch,
                                                                                      byte_planes);
  check(cudaGetLastError(), "start the tensor-core kernel");
}

}  // namespace gpustats::cuda
