// Runs an AssociationJob on the CPU, in tiles, and a CorPairsJob on its results.

#include <algorithm>
#include <vector>

#include "association/host_statistic.h"
#include "association/job.h"
#include "association/select_pairs.h"
#include "association/statistics.h"
#include "pairwise/cpu/product.h"
#include "pairwise/job.h"

namespace gpustats {
namespace {

// A statistic reads whole prepared columns, and one pair may be work enough for a thread.
constexpr cpu::TileEdges kStatisticEdges{1, 2 * cpu::kEdgeStep};

// Takes the inner products of a tile, a column at a time, and passes on the statistic's values.
template <class Stat>
class StatisticSink final : public UnpagedSink {
 public:
  StatisticSink(const AssociationJob& job, const cpu::TileWork& work)
      : problem_(job.problem), work_(work), statistic_(job.params, work.tasks) {}

  // `products` is null for a statistic that needs none.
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
  const cpu::TileWork& work_;
  HostStatistic<Stat> statistic_;
  std::vector<double> values_;
};

void statistic_tile(const AssociationJob& job, const cpu::TileWork& work) {
  with_statistic(job.statistic, [&](auto kind) {
    using Stat = typename decltype(kind)::Type;
    StatisticSink<Stat> sink(job, work);
    const Tile& tile = work.tile;
    if constexpr (Stat::kNeedsProduct) {
      cpu::product_tile(job.observations(), work.with_sink(sink));
    } else {
      for (std::int64_t column = 0; column < tile.shape.columns; ++column) {
        sink.store({tile.destination(column), tile.shape.rows}, nullptr);
      }
      work.tasks.checkpoint(static_cast<double>(tile.shape.size() * job.params.observations));
    }
  });
}

// Passes inner products on through clamp_correlation().
class ClampingSink final : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void store(Range run, const double* values) override {
    if (std::none_of(values, values + run.count, [](double r) { return is_near_one(r); })) {
      return target().store(run, values);
    }
    std::vector<double> clamped(run.count);
    std::transform(values, values + run.count, clamped.begin(),
                   [](double r) { return clamp_correlation(r); });
    target().store(run, clamped.data());
  }
};

}  // namespace

RunStats run_on_cpu(const AssociationJob& job, Sink& sink, const CallContext& call) {
  if (job.statistic == PairStatistic::inner_product) {
    ClampingSink clamped(sink);
    return run_on_cpu(ProductJob{job.problem}, clamped, call);
  }
  return cpu::run_tiles(job.observations(), kStatisticEdges, sink, call,
                        [&](const cpu::TileWork& work) {
                          statistic_tile(job, work);
                          return true;
                        });
}

RunStats run_on_cpu(const CorPairsJob& job, Sink& sink, const CallContext& call) {
  const auto columns = [&](Range queries, Sink& scores, const CallContext& stage) {
    return run_on_cpu(job.correlations.for_columns(queries), scores, stage);
  };
  return select_pairs_on_host(job, columns, sink, call);
}

}  // namespace gpustats
