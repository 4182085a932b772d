#pragma once

#include <cstdint>

#include "base/numeric.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/warp.h"

// The main loop of every kernel that gives each thread a kSide x kSide register block of a tile.
// Only .cu files may include this. A thread takes the inner dimension in order, so no sum is ever
// split. A thread block holds one k-tile (a few columns of its rows of both operands) in shared
// memory, and fetches the next k-tile while it works on that one.

namespace gpustats::cuda {

constexpr int kThreadsAcross = 16;
constexpr int kBlockThreads = kThreadsAcross * kThreadsAcross;

// A TileShape with 32-bit offsets, which take a third of the instructions.
class TileShape32 {
 public:
  __device__ explicit TileShape32(const TileShape& shape)
      : rows_(static_cast<unsigned>(shape.rows)),
        columns_(static_cast<unsigned>(shape.columns)),
        packed_(shape.packed ? 1 : 0) {}

  [[nodiscard]] __device__ bool keeps(unsigned i, unsigned j) const {
    return i < rows_ && j < columns_ && i >= top(j);
  }
  [[nodiscard]] __device__ unsigned offset(unsigned i, unsigned j) const {
    return j * rows_ - top(j) * (j + 2) / 2 + i;
  }

 private:
  [[nodiscard]] __device__ unsigned top(unsigned j) const { return packed_ * (j + 1); }

  unsigned rows_;
  unsigned columns_;
  unsigned packed_;
};

// A thread block of kThreadsAcross x kThreadsAcross threads, each with kSide x kSide pairs. It
// computes kEdge rows and columns of a tile, in k-tiles of kKTileSize columns.
template <int kThreadSide, int kColumns>
struct BlockShape {
  static constexpr int kSide = kThreadSide;
  static constexpr int kPairs = kSide * kSide;
  static constexpr int kEdge = kSide * kThreadsAcross;
  static constexpr int kKTileSize = kColumns;

  static dim3 grid(const TileShape& shape) {
    return {static_cast<unsigned>(ceil_div(shape.rows, kEdge)),
            static_cast<unsigned>(ceil_div(shape.columns, kEdge))};
  }

  // Whether a tile gives each multiprocessor this many thread blocks, which are not mostly empty.
  static bool fills(const TileShape& shape, std::int64_t blocks, int multiprocessors) {
    return shape.rows >= kEdge / 2 && shape.columns >= kEdge / 2 &&
           shape.size() / kEdge / kEdge >= blocks * multiprocessors;
  }

  // Calls `visit(pair, offset, row, column)` for each of the thread's pairs that the tile keeps.
  // Its rows are kThreadsAcross apart, so that a warp's stores are contiguous.
  template <class Visit>
  __device__ __forceinline__ static void for_each_kept(const TileShape& shape, Visit visit) {
    const TileShape32 tile(shape);
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      const unsigned i =
          blockIdx.x * kEdge + pair % kSide * kThreadsAcross + threadIdx.x % kThreadsAcross;
      const unsigned j =
          blockIdx.y * kEdge + pair / kSide * kThreadsAcross + threadIdx.x / kThreadsAcross;
      if (tile.keeps(i, j)) visit(pair, tile.offset(i, j), i, j);
    }
  }
};

// Larger blocks read shared memory less often. Smaller ones fill the device with a smaller tile,
// and leave the registers that a costly metric needs.
using Small = BlockShape<2, 16>;
using Medium = BlockShape<4, 16>;
using Large = BlockShape<8, 8>;
static_assert(Medium::kEdge == kPairwiseBlockEdge);

// Whether this thread block lies above the diagonal of a packed tile, and so has nothing to keep.
__device__ inline bool is_above_diagonal(const TileShape& shape) {
  return shape.packed && blockIdx.x < blockIdx.y;
}

// One column of a k-tile in shared memory. A thread's values are contiguous, in runs of up to 16
// bytes that it reads with one instruction.
template <class Block, class Value>
struct StagedColumn {
  static constexpr int kWidest = 16 / sizeof(Value);
  static constexpr int kRun = Block::kSide < kWidest ? Block::kSide : kWidest;
  struct alignas(kRun * sizeof(Value)) Run {
    Value values[kRun];
  };

  Run runs[Block::kSide / kRun][kThreadsAcross];

  __device__ void put(unsigned row, Value value) {
    const unsigned index_in_thread = row / kThreadsAcross;
    runs[index_in_thread / kRun][row % kThreadsAcross].values[index_in_thread % kRun] = value;
  }

  __device__ __forceinline__ void get(unsigned thread, Value* values) const {
#pragma unroll
    for (int i = 0; i < Block::kSide / kRun; ++i) {
      const Run run = runs[i][thread];
#pragma unroll
      for (int j = 0; j < kRun; ++j) values[i * kRun + j] = run.values[j];
    }
  }
};

// The double buffer of an operand's k-tiles. It is declared outside mainloop(), so that a kernel
// with several instantiations of that allocates it only once.
template <class Block, class Value, bool kLeft>
__device__ __forceinline__ auto& shared_k_tiles() {
  __shared__ StagedColumn<Block, Value> k_tiles[2][Block::kKTileSize];
  return k_tiles;
}

// One thread's part in moving an operand's k-tiles from global to shared memory: fetch() loads the
// next one into registers, and store() writes those to shared memory.
template <class Block, class Stored, class Value>
class Fetcher {
 public:
  // Past the last row it fetches that row again, for pairs that are never stored.
  __device__ Fetcher(const MatrixView& operand, unsigned block)
      : fetch_stride_(kColumnsPerFetch * operand.stride) {
    const std::int64_t wanted = std::int64_t{block} * Block::kEdge + row();
    next_ = static_cast<const Stored*>(operand.data) + column(0) * operand.stride +
            (wanted < operand.rows ? wanted : operand.rows - 1);
  }

  __device__ void fetch(int columns_left) {
#pragma unroll
    for (int i = 0; i < kFetches; ++i, next_ += fetch_stride_) {
      if (column(i) < columns_left) fragment_[i] = *next_;
    }
  }

  __device__ void store(StagedColumn<Block, Value>* k_tile) const {
#pragma unroll
    for (int i = 0; i < kFetches; ++i) k_tile[column(i)].put(row(), fragment_[i]);
  }

 private:
  static constexpr int kColumnsPerFetch = kBlockThreads / Block::kEdge;
  static constexpr int kFetches = Block::kKTileSize / kColumnsPerFetch;

  __device__ static unsigned row() { return threadIdx.x % Block::kEdge; }
  __device__ static int column(int fetch) {
    return fetch * kColumnsPerFetch + thread_in_block() / Block::kEdge;
  }

  const Stored* next_;
  std::int64_t fetch_stride_;
  Value fragment_[kFetches] = {};
};

// Whether `test` holds for any value that this thread block reads of the operands, which must be
// doubles. Every thread of the block must call it.
template <class Block, class Test>
__device__ __forceinline__ bool any_in_block(const Launch& launch, Test test) {
  int found = 0;
  const auto search = [&](const MatrixView& x, unsigned block) {
    const std::int64_t row = std::int64_t{block} * Block::kEdge + threadIdx.x % Block::kEdge;
    if (row >= x.rows) return;
    const double* values = static_cast<const double*>(x.data) + row;
    for (int k = thread_in_block() / Block::kEdge; k < static_cast<int>(x.columns);
         k += kBlockThreads / Block::kEdge) {
      found |= test(values[k * x.stride]) ? 1 : 0;
    }
  };
  search(launch.left, blockIdx.x);
  search(launch.right, blockIdx.y);
  return __syncthreads_or(found) != 0;
}

// Calls `add(pair, a, b)` for each of the thread's pairs, in each of the launch's first `columns`
// columns. kUnrolled is for a short `add`: unrolling a long one that branches would only cost
// compile time.
template <class Block, class Stored, class Value, bool kUnrolled, class Add>
__device__ __forceinline__ void mainloop(const Launch& launch, int columns, Add add) {
  constexpr int kKTileSize = Block::kKTileSize;
  auto& left_k_tiles = shared_k_tiles<Block, Value, true>();
  auto& right_k_tiles = shared_k_tiles<Block, Value, false>();
  Fetcher<Block, Stored, Value> left(launch.left, blockIdx.x);
  Fetcher<Block, Stored, Value> right(launch.right, blockIdx.y);
  left.fetch(columns);
  right.fetch(columns);
  // One barrier for each k-tile is enough: a buffer is rewritten two barriers after it was filled.
  for (int buffer = 0; columns > 0; columns -= kKTileSize, buffer ^= 1) {
    left.store(left_k_tiles[buffer]);
    right.store(right_k_tiles[buffer]);
    __syncthreads();
    left.fetch(columns - kKTileSize);
    right.fetch(columns - kKTileSize);
    const auto add_column = [&](int k) {
      Value a[Block::kSide];
      Value b[Block::kSide];
      left_k_tiles[buffer][k].get(threadIdx.x % kThreadsAcross, a);
      right_k_tiles[buffer][k].get(threadIdx.x / kThreadsAcross, b);
#pragma unroll
      for (int pair = 0; pair < Block::kPairs; ++pair) {
        add(pair, a[pair % Block::kSide], b[pair / Block::kSide]);
      }
    };
    if (kUnrolled && columns >= kKTileSize) {
#pragma unroll
      for (int k = 0; k < kKTileSize; ++k) add_column(k);
    } else {
      const int count = min(columns, kKTileSize);
#pragma unroll 1
      for (int k = 0; k < count; ++k) add_column(k);
    }
  }
}

}  // namespace gpustats::cuda
