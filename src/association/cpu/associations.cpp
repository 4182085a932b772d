#include "association/cpu/associations.h"

#include <algorithm>
#include <vector>

#include "association/host_statistic.h"
#include "association/statistics.h"
#include "knn/neighbour.h"

namespace gpustats::cpu {
namespace {

// Takes the products of a tile, a column at a time, and passes on the measure's values.
template <class Stat>
class StatisticSink final : public UnpagedSink {
 public:
  StatisticSink(const AssociationJob& job, const TileWork& work)
      : problem_(job.problem), work_(work), statistic_(job.params, work.tasks) {}

  // `products` is null for a measure that needs none.
  void store(Range run, const double* products) override {
    const std::int64_t column = run.first / problem_.left.rows;
    const std::int64_t first_row = run.first % problem_.left.rows;
    const double* y = column_at(problem_.right, column);
    values_.assign(run.count, 0);
    const std::int64_t top = problem_.layout == Layout::symmetric ? column - first_row : 0;
    for (std::int64_t i = std::max<std::int64_t>(top, 0); i < run.count; ++i) {
      const double* x = column_at(problem_.left, first_row + i);
      values_[i] = statistic_.run(x, y, Stat::kNeedsProduct ? products[i] : 0).value();
    }
    work_.sink.store(run, values_.data());
  }

 private:
  const PairwiseProblem& problem_;
  const TileWork& work_;
  HostStatistic<Stat> statistic_;
  std::vector<double> values_;
};

}  // namespace

void statistic_tile(const AssociationJob& job, const Kernels& kernels, const TileWork& work) {
  with_statistic(job.statistic, [&](auto kind) {
    using Stat = typename decltype(kind)::Type;
    StatisticSink<Stat> sink(job, work);
    const Tile& tile = work.tile;
    if constexpr (Stat::kNeedsProduct) {
      kernels.product(job.observations(), {tile, work.scratch, sink, work.tasks});
    } else {
      for (std::int64_t column = 0; column < tile.shape.columns; ++column) {
        sink.store({tile.destination(column), tile.shape.rows}, nullptr);
      }
      work.tasks.checkpoint(static_cast<double>(tile.shape.size() * job.params.observations));
    }
  });
}

void ClampingSink::store(Range run, const double* values) {
  if (std::none_of(values, values + run.count, [](double r) { return is_near_one(r); })) {
    return target().store(run, values);
  }
  std::vector<double> clamped(run.count);
  std::transform(values, values + run.count, clamped.begin(),
                 [](double r) { return clamp_correlation(r); });
  target().store(run, clamped.data());
}

void ThresholdSink::store(Range run, const double* values) {
  const PairwiseProblem& problem = job_.correlations.problem;
  std::vector<double> found;
  for_each_column(run, values, problem.left.rows,
                  [&](std::int64_t column, Range rows, const double* elements) {
                    const std::int64_t top = problem.layout == Layout::symmetric ? column + 1 : 0;
                    for (auto row = std::max(rows.first, top); row < rows.end(); ++row) {
                      if (!reaches(elements[row - rows.first], job_.threshold)) continue;
                      found.push_back(static_cast<double>(column * problem.left.rows + row));
                    }
                  });
  const auto count = static_cast<std::int64_t>(found.size());
  if (count > 0) offsets_.store({count_.fetch_add(count), count}, found.data());
}

}  // namespace gpustats::cpu
