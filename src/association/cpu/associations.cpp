#include "association/cpu/associations.h"

#include <algorithm>
#include <vector>

#include "association/host_statistic.h"
#include "association/statistics.h"
#include "knn/neighbour.h"

namespace gpustats::cpu {
namespace {

// Takes the products of a tile, a column at a time, and passes on the measure's values.
template <class M>
class Measurer final : public UnpagedSink {
 public:
  Measurer(const AssociationJob& job, const TileWork& work)
      : pairing_(job.pairing), work_(work), measure_(job.design, work.team) {}

  // `products` is null for a measure that needs none.
  void store(Range run, const double* products) override {
    const std::int64_t column = run.first / pairing_.left.rows;
    const std::int64_t first_row = run.first % pairing_.left.rows;
    const double* y = record_at(pairing_.right, column);
    values_.assign(run.count, 0);
    const std::int64_t top = pairing_.layout == Layout::symmetric ? column - first_row : 0;
    for (std::int64_t i = std::max<std::int64_t>(top, 0); i < run.count; ++i) {
      const double* x = record_at(pairing_.left, first_row + i);
      values_[i] = measure_.run(x, y, M::kNeedsProduct ? products[i] : 0).value();
    }
    work_.sink.store(run, values_.data());
  }

 private:
  const Pairing& pairing_;
  const TileWork& work_;
  HostMeasure<M> measure_;
  std::vector<double> values_;
};

}  // namespace

void measure_tile(const AssociationJob& job, const Kernels& kernels, const TileWork& work) {
  with_measure(job.measure, [&](auto kind) {
    using M = typename decltype(kind)::Type;
    Measurer<M> measurer(job, work);
    const Tile& tile = work.tile;
    if constexpr (M::kNeedsProduct) {
      kernels.product(job.observations(), {tile, work.scratch, measurer, work.team});
    } else {
      for (std::int64_t column = 0; column < tile.cells.columns; ++column) {
        measurer.store({tile.destination(column), tile.cells.rows}, nullptr);
      }
      work.team.advance(static_cast<double>(tile.cells.size() * job.design.observations));
    }
  });
}

void BoundingSink::store(Range run, const double* values) {
  if (std::none_of(values, values + run.count, [](double r) { return is_near_one(r); })) {
    return target().store(run, values);
  }
  std::vector<double> bounded(run.count);
  std::transform(values, values + run.count, bounded.begin(),
                 [](double r) { return within_one(r); });
  target().store(run, bounded.data());
}

void ThresholdSink::store(Range run, const double* values) {
  const Pairing& pairing = job_.correlations.pairing;
  std::vector<double> found;
  for_each_column(run, values, pairing.left.rows,
                  [&](std::int64_t column, Range rows, const double* cells) {
                    const std::int64_t top = pairing.layout == Layout::symmetric ? column + 1 : 0;
                    for (auto row = std::max(rows.first, top); row < rows.end(); ++row) {
                      if (!reaches(cells[row - rows.first], job_.threshold)) continue;
                      found.push_back(static_cast<double>(column * pairing.left.rows + row));
                    }
                  });
  const auto count = static_cast<std::int64_t>(found.size());
  if (count > 0) offsets_.store({count_.fetch_add(count), count}, found.data());
}

}  // namespace gpustats::cpu
