#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "distance/job.h"
#include "distance/metrics.h"
#include "pairwise/cpu/tile_loop.h"

// The CPU kernel for one tile of distances. The distances_*.cpp files compile it once for each
// instruction set.
namespace gpustats::cpu {

// Euclidean's add() with a fused multiply-add. It is used for floats, which need not match R's
// bits, and for small integers, whose squares are exact and so give the same sum fused or not.
template <class Isa>
struct FusedSquare {
  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    const V difference = a - b;
    sums[0] = Isa::multiply_add(difference, difference, sums[0]);
  }
};

// A metric's add() for columns that may be unusable. An extra sum counts the dropped columns.
template <class Metric>
struct DroppingColumns {
  Metric metric;

  template <class V>
  GPUSTATS_INLINE void add(V* sums, V a, V b) const {
    add_if_usable(metric, sums, sums[Metric::kSums], a, b);
  }
};

// Accumulates a metric's sums for one tile in vectors of type V, and turns them into distances.
template <class Isa, class V, class Metric>
class DistanceLoop {
 public:
  DistanceLoop(const Metric& metric, const DistanceJob& job, const TileWork& work)
      : metric_(metric), job_(job), tile_(work.tile), loop_(job.problem, work) {}

  // Accumulates over the whole inner dimension. Returns whether every value was finite.
  bool add_columns() {
    loop_.clear_planes(0, kSums);
    bool all_finite = true;
    for (std::int64_t first = 0; first < columns(); first += kKTileSize) {
      all_finite &= add_k_tile({first, std::min(kKTileSize, columns() - first)});
    }
    return all_finite;
  }

  // Whether the first sum of any element is under `limit` in absolute value.
  [[nodiscard]] bool has_sum_under(Lane<V> limit) const {
    const TileShape shape = tile_.shape;
    bool found = false;
    for (std::int64_t column = 0; column < shape.columns && !found; ++column) {
      const Real* sums = loop_.sums_of(column);
      for (std::int64_t row = shape.top(column); row < shape.rows; ++row) {
        found |= std::fabs(sums[row]) < limit;
      }
    }
    return found;
  }

  // Turns the sums into distances, in the arithmetic of Final, and sends them to the tile's sink.
  template <class Final = Lane<V>>
  void store() const {
    loop_.store(Epilogue<Final>{*this});
  }

 private:
  using Real = Lane<V>;
  static constexpr int kSums = Metric::kSums;
  static constexpr bool kCostly = Metric::kCost > 8;

  template <class Final>
  struct Epilogue {
    const DistanceLoop& self;

    GPUSTATS_INLINE double operator()(const Real* first_sum, std::int64_t row,
                                      std::int64_t column) const {
      const std::int64_t plane = self.loop_.plane_size();
      Final sums[kSums];
      for (int i = 0; i < kSums; ++i) sums[i] = first_sum[i * plane];
      const PairInfo<Final> pair{
          static_cast<Final>(self.columns()),
          self.counts_dropped_ ? first_sum[kSums * plane] : 0,
          {self.row_norm(self.job_.problem.left, self.tile_.first_row + row),
           self.row_norm(self.job_.problem.right, self.tile_.first_column + column)}};
      return distance_from(self.metric_, sums, pair, self.job_.missing);
    }
  };

  [[nodiscard]] std::int64_t columns() const {
    return job_.problem.inner_dim() - Metric::kRowNorms;
  }

  // An operand that has row norms holds doubles, stored by column, or is sparse by row.
  [[nodiscard]] Real row_norm(const MatrixView& x, std::int64_t row) const {
    if constexpr (Metric::kRowNorms == 0) return 0;
    if (x.is_sparse()) return static_cast<Real>(x.sparse->norms[x.first_row + row]);
    return static_cast<Real>(static_cast<const double*>(x.data)[columns() * x.stride + row]);
  }

  // Picks the cheapest add() that the k-tile's values allow. Returns whether all were finite.
  bool add_k_tile(Range inner) {
    const Contents contents = loop_.pack_k_tile(inner);
    const bool finite = contents != Contents::anything;
    if constexpr (std::is_base_of_v<SquaredEuclidean, Metric>) {
      if (contents == Contents::small_integers || (finite && std::is_same_v<Real, float>)) {
        loop_.template mainloop<kSums, kCostly>(FusedSquare<Isa>{}, inner.count);
        return finite;
      }
    }
    if constexpr (Metric::kDropsColumns) {
      if (Metric::kDropsFinite || !finite) {
        if (!counts_dropped_) loop_.clear_planes(kSums, 1);
        counts_dropped_ = true;
        loop_.template mainloop<kSums + 1, kCostly>(DroppingColumns<Metric>{metric_}, inner.count);
        return finite;
      }
    }
    loop_.template mainloop<kSums, kCostly>(metric_, inner.count);
    return finite;
  }

  Metric metric_;
  const DistanceJob& job_;
  const Tile& tile_;
  TileLoop<Isa, V, Summation::sequential> loop_;
  bool counts_dropped_ = false;
};

// Computes one tile, and returns whether every value was finite. If any sum in floats needs
// refinement, the whole tile is recomputed in double.
template <class Isa, class Metric>
bool metric_tile(const Metric& metric, const DistanceJob& job, bool floats_are_exact,
                 const TileWork& work) {
  if constexpr (Metric::kSingle == SinglePrecision::rounded) {
    if (floats_are_exact || job.problem.arithmetic == DType::float32) {
      DistanceLoop<Isa, typename Isa::Floats, Metric> floats(metric, job, work);
      const bool finite = floats.add_columns();
      if (floats_are_exact) {
        floats.template store<double>();
        return finite;
      }
      const auto columns = static_cast<double>(job.problem.inner_dim());
      const double min_reliable = Metric::min_reliable_sum(kMinReliableDiff * job.max_abs, columns);
      if (!floats.has_sum_under(static_cast<float>(min_reliable))) {
        floats.store();
        return finite;
      }
      // Takes back the progress that the pass in floats has reported.
      work.tasks.checkpoint(-columns * static_cast<double>(work.tile.shape.size()));
    }
  }
  DistanceLoop<Isa, typename Isa::Doubles, Metric> doubles(metric, job, work);
  const bool finite = doubles.add_columns();
  doubles.store();
  return finite;
}

template <class Isa>
bool distance_tile_with(const DistanceJob& job, bool floats_are_exact, const TileWork& work) {
  bool finite = true;
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    finite = metric_tile<Isa>(metric, job, floats_are_exact, work);
  });
  return finite;
}

}  // namespace gpustats::cpu
