#pragma once

#include <algorithm>
#include <cstdint>

#include "base/simd.h"
#include "pairwise/cpu/pack.h"
#include "pairwise/cpu/run_tiles.h"

// The CPU's inner loop for distances and products, blocked for registers as in a BLAS. Vectors run
// across pairs of rows, never along the inner dimension, so a pair's terms are added in R's order.
namespace gpustats::cpu {

enum class Summation {
  // One running sum through all the columns, as in dist().
  sequential,
  // Each k-tile is added up on its own, so that rounding errors stay small over a long inner
  // dimension.
  blocked,
};

// The running sums of one tile, in vectors of type V. A "plane" is a tile-shaped array with one sum
// of every element. A kernel calls clear_planes(), then pack_k_tile() and mainloop() for each
// k-tile, and then store().
template <class Isa, class V, Summation kSummation>
class TileLoop {
 public:
  using Real = Lane<V>;

  TileLoop(const PairwiseProblem& problem, const TileWork& work)
      : problem_(problem),
        work_(work),
        left_(static_cast<V*>(work.scratch.left)),
        right_(static_cast<V*>(work.scratch.right)),
        planes_(static_cast<V*>(work.scratch.planes)),
        column_vectors_(round_up(work.tile.shape.rows, kRows) / kLanes),
        plane_vectors_(column_vectors_ * round_up(work.tile.shape.columns, kColumns)) {}

  void clear_planes(int first, int count) {
    for (auto i = first * plane_vectors_; i < (first + count) * plane_vectors_; ++i) {
      planes_[i] = V{};
    }
  }

  // Packs up to kKTileSize columns of both operands, for mainloop().
  Contents pack_k_tile(Range inner) {
    const Contents left =
        pack<Isa, kRows>(work_.dense(problem_.left.block(work_.tile.rows(), inner)), left_);
    const Contents right =
        pack<Isa, kColumns>(work_.dense(problem_.right.block(work_.tile.columns(), inner)), right_);
    return std::max(left, right);
  }

  // Calls `step.add(sums, a, b)` on each pair of rows, for each of the `inner` packed columns. The
  // step updates kPlanes sums. kCostly says that it takes tens of instructions.
  template <int kPlanes, bool kCostly, class Step>
  void mainloop(Step step, std::int64_t inner) {
    static_assert(kPlanes <= kMaxPlanes);
    // The register block is narrower for a step that is costly or has several sums, since that
    // needs more registers for each element.
    constexpr int kWidth = kCostly ? 1 : kColumns >> (kPlanes - 1);
    constexpr std::int64_t kColumnsPerCheckpoint = kCostly ? kColumns : 4 * kEdgeStep;
    const Tile& tile = work_.tile;
    const bool on_diagonal =
        problem_.layout != Layout::dense && tile.first_row == tile.first_column;
    for (std::int64_t column = 0; column < tile.shape.columns; column += kWidth) {
      const std::int64_t top = on_diagonal ? column / kRows * kRows : 0;
      for (std::int64_t row = top; row < tile.shape.rows; row += kRows) {
        accumulate<kPlanes, kWidth>(step, row, column, inner);
      }
      if (column > 0 && column % kColumnsPerCheckpoint == 0) work_.tasks.checkpoint();
    }
    work_.tasks.checkpoint(static_cast<double>(tile.shape.size() * inner));
  }

  // One column of the tile in the first plane. An element's other sums are plane_size() apart.
  [[nodiscard]] const Real* sums_of(std::int64_t column) const {
    return reinterpret_cast<const Real*>(planes_ + column * column_vectors_);
  }
  [[nodiscard]] std::int64_t plane_size() const { return plane_vectors_ * kLanes; }

  // Sends the tile to its sink, a column at a time, in order. `epilogue(first sum, row, column)`
  // gives an element's value.
  template <class Epilogue>
  void store(Epilogue epilogue) const {
    const TileShape shape = work_.tile.shape;
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      const Real* sums = sums_of(column);
      const std::int64_t top = shape.top(column);
      for (std::int64_t row = top; row < shape.rows; ++row) {
        work_.scratch.column[row - top] = epilogue(sums + row, row, column);
      }
      work_.sink.store({work_.tile.destination(column), shape.rows - top}, work_.scratch.column);
    }
  }

 private:
  static constexpr bool kSequential = kSummation == Summation::sequential;
  static constexpr int kLanes = sizeof(V) / sizeof(Real);
  // The register block. Its sums fill three quarters of the registers, or half where that would
  // leave none for a distance's difference: one sum in memory halves the speed.
  static constexpr int kVectors = kSequential && Isa::kRegisters < 32 ? 2 : 3;
  static constexpr int kRows = kVectors * kLanes;
  static constexpr int kColumns = Isa::kRegisters / 4;
  static_assert(kEdgeStep % kRows == 0 && kEdgeStep % kColumns == 0);

  // The micro-kernel: one register block, through one k-tile.
  template <int kPlanes, int kWidth, class Step>
  void accumulate(Step step, std::int64_t row, std::int64_t column, std::int64_t inner) {
    const V* a = left_ + row * inner / kLanes;
    const Real* b = reinterpret_cast<const Real*>(right_) + column / kColumns * kColumns * inner +
                    column % kColumns;
    V* corner = planes_ + column * column_vectors_ + row / kLanes;

    V sums[kWidth * kVectors][kPlanes];
#pragma GCC unroll 32
    for (int i = 0; i < kWidth * kVectors * kPlanes; ++i) {
      sums[i / kPlanes][i % kPlanes] =
          kSequential ? corner[offset_of(i / kPlanes, i % kPlanes)] : V{};
    }
    for (std::int64_t k = 0; k < inner; ++k, a += kVectors, b += kColumns) {
#pragma GCC unroll 32
      for (int element = 0; element < kWidth * kVectors; ++element) {
        step.add(sums[element], a[element % kVectors], splat<V>(b[element / kVectors]));
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < kWidth * kVectors * kPlanes; ++i) {
      V& total = corner[offset_of(i / kPlanes, i % kPlanes)];
      total = kSequential ? sums[i / kPlanes][i % kPlanes] : total + sums[i / kPlanes][i % kPlanes];
    }
  }

  [[nodiscard]] GPUSTATS_INLINE std::int64_t offset_of(int element, int plane) const {
    return plane * plane_vectors_ + element / kVectors * column_vectors_ + element % kVectors;
  }

  const PairwiseProblem& problem_;
  const TileWork& work_;
  V* left_;
  V* right_;
  V* planes_;
  std::int64_t column_vectors_;
  std::int64_t plane_vectors_;
};

}  // namespace gpustats::cpu
