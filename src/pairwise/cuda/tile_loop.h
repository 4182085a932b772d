#pragma once

#include <cstdint>

#include "base/numeric.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/warp.h"

// For .cu files alone: the loop of every kernel that gives each thread a square of a tile's pairs.
// A thread takes their columns in order, so no sum is ever split. A block stages a slab of its
// rows' columns in shared memory, and fetches the next slab while it works on that one.

namespace gpustats::cuda {

constexpr int kThreadsAcross = 16;
constexpr int kBlockThreads = kThreadsAcross * kThreadsAcross;

// A tile's TileShape in 32 bits, which take a third of the instructions.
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

  // Whether a tile has this many blocks for each multiprocessor, which are not mostly empty.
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

// Larger blocks read shared memory less. Smaller ones fill the device with less work, and leave
// the registers that a longer step needs.
using Small = BlockShape<2, 16>;
using Medium = BlockShape<4, 16>;
using Large = BlockShape<8, 8>;
static_assert(Medium::kEdge == kDistanceBlockEdge);

__device__ inline bool is_above_diagonal(const TileShape& shape) {
  return shape.packed && blockIdx.x < blockIdx.y;
}

// One column of a block's rows in shared memory. A thread's values lie together, in runs that it
// reads at once.
template <class Block, class Value>
struct StagedColumn {
  static constexpr int kWidest = 16 / sizeof(Value);
  static constexpr int kRun = Block::kSide < kWidest ? Block::kSide : kWidest;
  struct alignas(kRun * sizeof(Value)) Run {
    Value values[kRun];
  };

  Run runs[Block::kSide / kRun][kThreadsAcross];

  __device__ void put(unsigned row, Value value) {
    const unsigned own = row / kThreadsAcross;
    runs[own / kRun][row % kThreadsAcross].values[own % kRun] = value;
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

// An operand's two slabs. Outside mainloop(), so that a kernel with a choice of steps holds them
// once.
template <class Block, class Value, bool kLeft>
__device__ __forceinline__ auto& shared_k_tiles() {
  __shared__ StagedColumn<Block, Value> k_tiles[2][Block::kKTileSize];
  return k_tiles;
}

// One thread's part in moving a block's rows from global to shared memory, by way of registers.
template <class Block, class Stored, class Value>
class Fetcher {
 public:
  // Past the last row it fetches that row again, for pairs that are never stored.
  __device__ Fetcher(const MatrixView& operand, unsigned block)
      : step_(kColumnsPerFetch * operand.stride) {
    const std::int64_t wanted = std::int64_t{block} * Block::kEdge + row();
    next_ = static_cast<const Stored*>(operand.data) + column(0) * operand.stride +
            (wanted < operand.rows ? wanted : operand.rows - 1);
  }

  __device__ void fetch(int columns_left) {
#pragma unroll
    for (int i = 0; i < kFetches; ++i, next_ += step_) {
      if (column(i) < columns_left) held_[i] = *next_;
    }
  }

  __device__ void publish(StagedColumn<Block, Value>* k_tile) const {
#pragma unroll
    for (int i = 0; i < kFetches; ++i) k_tile[column(i)].put(row(), held_[i]);
  }

 private:
  static constexpr int kColumnsPerFetch = kBlockThreads / Block::kEdge;
  static constexpr int kFetches = Block::kKTileSize / kColumnsPerFetch;

  __device__ static unsigned row() { return threadIdx.x % Block::kEdge; }
  __device__ static int column(int fetch) {
    return fetch * kColumnsPerFetch + thread_in_block() / Block::kEdge;
  }

  const Stored* next_;
  std::int64_t step_;
  Value held_[kFetches] = {};
};

// Whether `test` holds of any double that the block takes. Every thread must call it.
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

// Calls `add(pair, a, b)` for each of the thread's pairs and of the launch's first `columns`.
// Unrolling a long step that branches would only cost compile time.
template <class Block, class Stored, class Value, bool kUnrolled, class Add>
__device__ __forceinline__ void mainloop(const Launch& launch, int columns, Add add) {
  constexpr int kKTileSize = Block::kKTileSize;
  auto& left_k_tiles = shared_k_tiles<Block, Value, true>();
  auto& right_k_tiles = shared_k_tiles<Block, Value, false>();
  Fetcher<Block, Stored, Value> left(launch.left, blockIdx.x);
  Fetcher<Block, Stored, Value> right(launch.right, blockIdx.y);
  left.fetch(columns);
  right.fetch(columns);
  // One barrier a slab is enough: a buffer is rewritten two barriers after it was filled.
  for (int buffer = 0; columns > 0; columns -= kKTileSize, buffer ^= 1) {
    left.publish(left_k_tiles[buffer]);
    right.publish(right_k_tiles[buffer]);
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
