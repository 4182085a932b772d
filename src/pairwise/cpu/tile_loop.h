#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "base/simd.h"
#include "distance/metrics.h"
#include "pairwise/cpu/kernels.h"
#include "pairwise/cpu/pack.h"

// The CPU's one inner loop. Vectors run across pairs, never along a pair's columns, so every sum
// is taken in R's order. An Isa gives Doubles and Floats, kRegisters and multiply_add().

namespace gpustats::cpu {

// A product's cell, in the form of a metric. It keeps every term, as IEEE arithmetic has it.
template <class Isa>
struct DotProduct {
  static constexpr int kSums = 1;
  static constexpr int kCost = 1;
  static constexpr int kRowNorms = 0;
  static constexpr bool kDropsColumns = false;

  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    sums[0] = Isa::multiply_add(a, b, sums[0]);
  }
};

// Euclidean's step for floats, and for small integers, whose squares are exact even unfused.
template <class Isa>
struct FusedSquare {
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V difference = a - b;
    sums[0] = Isa::multiply_add(difference, difference, sums[0]);
  }
};

template <class Isa, class V, class Metric>
class TileLoop {
 public:
  TileLoop(const Metric& metric, const PairwiseProblem& job, const TileWork& work)
      : metric_(metric),
        job_(job),
        work_(work),
        left_(static_cast<V*>(work.scratch.left)),
        right_(static_cast<V*>(work.scratch.right)),
        planes_(static_cast<V*>(work.scratch.planes)),
        column_vectors_(round_up(work.tile.shape.rows, kRows) / kLanes),
        plane_vectors_(column_vectors_ * round_up(work.tile.shape.columns, kColumns)) {}

  // Returns whether every value was finite.
  bool add_columns() {
    clear_planes(0, Metric::kSums);
    bool all_finite = true;
    for (std::int64_t first = 0; first < columns(); first += kKTileSize) {
      all_finite &= add_k_tile({first, std::min(kKTileSize, columns() - first)});
    }
    return all_finite;
  }

  [[nodiscard]] bool has_sum_under(Lane<V> least) const {
    const TileShape shape = work_.tile.shape;
    bool found = false;
    for (std::int64_t column = 0; column < shape.columns && !found; ++column) {
      const Real* sums = sums_of(column);
      for (std::int64_t row = shape.top(column); row < shape.rows; ++row) {
        found |= std::fabs(sums[row]) < least;
      }
    }
    return found;
  }

  // Sums become distances in the arithmetic of Final.
  template <class Final = Lane<V>>
  void store(double missing) const {
    const TileShape shape = work_.tile.shape;
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      const Real* sums = sums_of(column);
      const std::int64_t top = shape.top(column);
      for (std::int64_t row = top; row < shape.rows; ++row) {
        work_.scratch.column[row - top] = value_of<Final>(sums + row, row, column, missing);
      }
      work_.sink.store({work_.tile.destination(column), shape.rows - top}, work_.scratch.column);
    }
  }

 private:
  using Real = Lane<V>;
  static constexpr bool kIsDistance = std::is_base_of_v<MetricDefaults, Metric>;
  static constexpr int kLanes = sizeof(V) / sizeof(Real);
  // The register block. Its sums fill three quarters of the registers, or half where that would
  // leave none for a difference: one sum in memory halves the speed.
  static constexpr int kVectors = kIsDistance && Isa::kRegisters < 32 ? 2 : 3;
  static constexpr int kRows = kVectors * kLanes;
  static constexpr int kColumns = Isa::kRegisters / 4;
  static_assert(kEdgeStep % kRows == 0 && kEdgeStep % kColumns == 0);
  static_assert(Metric::kSums < kMaxPlanes);

  [[nodiscard]] std::int64_t columns() const { return job_.inner_dim() - Metric::kRowNorms; }

  // Rows that have summaries are doubles, stored by column.
  [[nodiscard]] Real row_norm(const MatrixView& x, std::int64_t row) const {
    if constexpr (Metric::kRowNorms == 0) return 0;
    return static_cast<Real>(static_cast<const double*>(x.data)[columns() * x.stride + row]);
  }

  void clear_planes(int first, int count) {
    for (auto i = first * plane_vectors_; i < (first + count) * plane_vectors_; ++i) {
      planes_[i] = V{};
    }
  }

  bool add_k_tile(Range inner) {
    const Tile& tile = work_.tile;
    const Contents contents =
        std::max(pack<Isa, kRows>(job_.left.block(tile.rows(), inner), left_),
                 pack<Isa, kColumns>(job_.right.block(tile.columns(), inner), right_));
    const bool finite = contents != Contents::anything;
    if constexpr (std::is_base_of_v<SquaredEuclidean, Metric>) {
      if (contents == Contents::small_integers || (finite && std::is_same_v<Real, float>)) {
        mainloop<false>(FusedSquare<Isa>{}, inner.count);
        return finite;
      }
    }
    if constexpr (Metric::kDropsColumns) {
      if (Metric::kDropsFinite || !finite) {
        if (!counts_dropped_) clear_planes(Metric::kSums, 1);
        counts_dropped_ = true;
        mainloop<true>(metric_, inner.count);
        return finite;
      }
    }
    mainloop<false>(metric_, inner.count);
    return finite;
  }

  template <bool kScreen, class Step>
  void mainloop(Step step, std::int64_t inner) {
    constexpr int kPlanes = Metric::kSums + (kScreen ? 1 : 0);
    // Costly metrics, and those with more sums, need the registers that the block would take.
    constexpr int kWidth = Metric::kCost > 8 ? 1 : kColumns >> (kPlanes - 1);
    constexpr std::int64_t kColumnsPerCheckpoint = Metric::kCost > 8 ? kColumns : 4 * kEdgeStep;
    const Tile& tile = work_.tile;
    const bool on_diagonal = job_.layout != Layout::dense && tile.first_row == tile.first_column;
    for (std::int64_t column = 0; column < tile.shape.columns; column += kWidth) {
      const std::int64_t top = on_diagonal ? column / kRows * kRows : 0;
      for (std::int64_t row = top; row < tile.shape.rows; row += kRows) {
        accumulate<kScreen, kPlanes, kWidth>(step, row, column, inner);
      }
      if (column > 0 && column % kColumnsPerCheckpoint == 0) work_.tasks.checkpoint(0);
    }
    work_.tasks.checkpoint(static_cast<double>(tile.shape.size() * inner));
  }

  template <bool kScreen, int kPlanes, int kWidth, class Step>
  void accumulate(Step step, std::int64_t row, std::int64_t column, std::int64_t inner) {
    const V* a = left_ + row * inner / kLanes;
    const Real* b = reinterpret_cast<const Real*>(right_) + column / kColumns * kColumns * inner +
                    column % kColumns;
    V* home = planes_ + column * column_vectors_ + row / kLanes;

    // A product adds up each slab on its own, so that rounding errors stay small in long columns.
    V sums[kWidth * kVectors][kPlanes];
#pragma GCC unroll 32
    for (int i = 0; i < kWidth * kVectors * kPlanes; ++i) {
      sums[i / kPlanes][i % kPlanes] =
          kIsDistance ? home[home_offset(i / kPlanes, i % kPlanes)] : V{};
    }
    for (std::int64_t k = 0; k < inner; ++k, a += kVectors, b += kColumns) {
#pragma GCC unroll 32
      for (int element = 0; element < kWidth * kVectors; ++element) {
        const V from_right = splat<V>(b[element / kVectors]);
        if constexpr (kScreen) {
          add_if_usable(step, sums[element], sums[element][kPlanes - 1], a[element % kVectors],
                        from_right);
        } else {
          step.add(sums[element], a[element % kVectors], from_right);
        }
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < kWidth * kVectors * kPlanes; ++i) {
      V& total = home[home_offset(i / kPlanes, i % kPlanes)];
      total = kIsDistance ? sums[i / kPlanes][i % kPlanes] : total + sums[i / kPlanes][i % kPlanes];
    }
  }

  [[nodiscard]] GPUSTATS_INLINE std::int64_t home_offset(int element, int plane) const {
    return plane * plane_vectors_ + element / kVectors * column_vectors_ + element % kVectors;
  }

  [[nodiscard]] const Real* sums_of(std::int64_t column) const {
    return reinterpret_cast<const Real*>(planes_ + column * column_vectors_);
  }

  template <class Final>
  GPUSTATS_INLINE double value_of(const Real* element, [[maybe_unused]] std::int64_t row,
                                  [[maybe_unused]] std::int64_t column,
                                  [[maybe_unused]] double missing) const {
    if constexpr (kIsDistance) {
      const std::int64_t plane = plane_vectors_ * kLanes;
      Final sums[Metric::kSums];
      for (int i = 0; i < Metric::kSums; ++i) sums[i] = element[i * plane];
      const PairInfo<Final> pair{static_cast<Final>(columns()),
                                 counts_dropped_ ? element[Metric::kSums * plane] : 0,
                                 {row_norm(job_.left, work_.tile.first_row + row),
                                  row_norm(job_.right, work_.tile.first_column + column)}};
      return distance_from(metric_, sums, pair, missing);
    } else {
      return *element;
    }
  }

  Metric metric_;
  const PairwiseProblem& job_;
  const TileWork& work_;
  V* left_;
  V* right_;
  V* planes_;  // one tile of each sum, and last the count of dropped columns
  std::int64_t column_vectors_;
  std::int64_t plane_vectors_;
  bool counts_dropped_ = false;
};

template <class Isa, class V, class Metric>
bool run_tile(const Metric& metric, const PairwiseProblem& job, const TileWork& work,
              double missing) {
  TileLoop<Isa, V, Metric> loop(metric, job, work);
  const bool finite = loop.add_columns();
  loop.store(missing);
  return finite;
}

// A tile in which floats leave any pair in doubt is done again in double.
template <class Isa, class Metric>
bool metric_tile(const Metric& metric, const DistanceJob& job, bool floats_are_exact,
                 const TileWork& work) {
  if constexpr (Metric::kSingle == SinglePrecision::rounded) {
    if (floats_are_exact || job.problem.arithmetic == DType::float32) {
      TileLoop<Isa, typename Isa::Floats, Metric> loop(metric, job.problem, work);
      const bool finite = loop.add_columns();
      if (floats_are_exact) {
        loop.template store<double>(job.missing);
        return finite;
      }
      const auto columns = static_cast<double>(job.problem.inner_dim());
      const double min_reliable = Metric::min_reliable_sum(kMinReliableDiff * job.largest, columns);
      if (!loop.has_sum_under(static_cast<float>(min_reliable))) {
        loop.store(job.missing);
        return finite;
      }
      work.tasks.checkpoint(-columns * static_cast<double>(work.tile.shape.size()));
    }
  }
  return run_tile<Isa, typename Isa::Doubles>(metric, job.problem, work, job.missing);
}

template <class Isa>
bool distance_tile(const DistanceJob& job, bool floats_are_exact, const TileWork& work) {
  bool finite = true;
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    finite = metric_tile<Isa>(metric, job, floats_are_exact, work);
  });
  return finite;
}

template <class Isa>
bool product_tile(const PairwiseProblem& job, const TileWork& work) {
  return job.arithmetic == DType::float32
             ? run_tile<Isa, typename Isa::Floats>(DotProduct<Isa>{}, job, work, 0)
             : run_tile<Isa, typename Isa::Doubles>(DotProduct<Isa>{}, job, work, 0);
}

}  // namespace gpustats::cpu
