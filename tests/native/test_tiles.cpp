// The planner and the tiles, for devices and sizes that no test machine has.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "base/error.h"
#include "base/tile.h"
#include "runtime/sink.h"
#include "runtime/tile_plan.h"

namespace gpustats {
namespace {

class Random {
 public:
  // From 1 to `most`, evenly on a logarithmic scale.
  std::int64_t up_to(double most) {
    return std::llround(std::pow(most, std::uniform_real_distribution<>()(engine_)));
  }
  int below(int count) { return static_cast<int>(engine_() % count); }

 private:
  std::mt19937 engine_{1};
};

Pairing random_job(Random& random, double most_rows) {
  const auto layout = static_cast<Layout>(random.below(3));
  const std::int64_t depth = random.up_to(1e8);
  const auto operand = [&](std::int64_t rows) {
    return Operand{nullptr, rows, depth, rows, Element::float64, Order::by_column, Place::host};
  };
  const Operand left = operand(1 + random.up_to(most_rows));
  return {left, layout == Layout::dense ? operand(random.up_to(most_rows)) : left, layout,
          random.below(2) == 0 ? Element::float32 : Element::float64};
}

Demand random_demand(Random& random) {
  return {4 * std::int64_t{random.below(7)}, 64 * random.up_to(4), 4096 * random.up_to(150),
          1e6 * static_cast<double>(random.up_to(1e6))};
}

TEST(Plan, KeepsToTheBudgetAndTheLaunchLimit) {
  Random random;
  for (int round = 0; round < 100000; ++round) {
    const Pairing job = random_job(random, 1e9);
    const Demand demand = random_demand(random);
    const std::int64_t budget = kLeastDeviceBytes * random.up_to(1e8);
    const Plan plan = make_plan(job, demand, budget);
    const Tiling& tiling = plan.tiling;
    const std::int64_t cells = tiling.tile_rows * tiling.tile_columns;
    ASSERT_GE(std::min(cells, plan.launch_depth), 1) << round;
    ASSERT_LE(plan.device_bytes(), budget) << round;
    ASSERT_LE(std::max(cells, demand.filling_cells) * plan.launch_depth, demand.launch_terms);
    ASSERT_TRUE(job.layout == Layout::dense || tiling.tile_rows >= tiling.tile_columns) << round;
    const std::int64_t needed = plan.resident
                                    ? job.left.rows * job.depth()
                                    : kPanelBuffers * tiling.tile_rows * plan.launch_depth;
    ASSERT_EQ(plan.left_bytes, needed * element_bytes(job.arithmetic)) << round;
  }
}

TEST(Plan, GivesWorkersWholeRowsWithinTheBudget) {
  Random random;
  int planned = 0;
  for (int round = 0; round < 100000; ++round) {
    Pairing job = random_job(random, 1e7);
    job.arithmetic = Element::float64;
    Demand demand = random_demand(random);
    demand.workers = {8 * random.up_to(1e6), random.up_to(3e5)};
    demand.most_cells = random.up_to(kMostTileCells);
    const std::int64_t budget = kLeastDeviceBytes * random.up_to(1e8);
    const std::int64_t row_bytes = 8 * job.depth();
    if (5 * row_bytes + demand.workers.bytes + 40 > budget || row_bytes > kMostLineBytes) {
      ASSERT_THROW(make_plan(job, demand, budget), Error) << round;
      continue;
    }
    const Plan plan = make_plan(job, demand, budget);
    const Tiling& tiling = plan.tiling;
    ASSERT_LE(plan.device_bytes(), budget) << round;
    ASSERT_EQ(plan.launch_depth, job.depth()) << round;
    ASSERT_GE(std::min({plan.workers, tiling.tile_rows, tiling.tile_columns}), 1) << round;
    ASSERT_LE(tiling.tile_rows * tiling.tile_columns, demand.most_cells) << round;
    ASSERT_TRUE(job.layout == Layout::dense || tiling.tile_rows >= tiling.tile_columns) << round;
    ++planned;
  }
  EXPECT_GT(planned, 10000);
}

TEST(Plan, RefusesLessThanTheLeastBudget) {
  Random random;
  EXPECT_THROW(make_plan(random_job(random, 9), random_demand(random), kLeastDeviceBytes - 1),
               Error);
}

// How many times each cell of the result is written, when tiles are moved in random pieces.
std::vector<int> count_writes(const Pairing& job, const Plan& plan, Random& random) {
  std::vector<int> writes(job.cells().size());
  plan.for_each_tile([&](const Tile& tile) {
    EXPECT_LE(tile.cells.size() * kBytes<double>, plan.tile_bytes);
    const Pieces pieces(tile.cells.size(), random.up_to(5000), random.up_to(5000));
    for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
      tile.for_each_run(pieces.at(piece), [&](std::int64_t offset, Range run) {
        for (std::int64_t i = 0; i < run.count; ++i) ++writes.at(offset + i);
      });
    }
  });
  return writes;
}

TEST(Tiling, WritesEveryWantedCellOnce) {
  Random random;
  for (int round = 0; round < 1000; ++round) {
    const Pairing job = random_job(random, 300);
    const Plan plan = make_plan(job, random_demand(random), kKiB * random.up_to(1e4));
    const std::vector<int> writes = count_writes(job, plan, random);
    ASSERT_EQ(std::count(writes.begin(), writes.end(), 1), plan.tiling.cells()) << round;
    const Cells cells = job.cells();
    for (std::int64_t column = 0; column < cells.columns; ++column) {
      const std::int64_t top = job.layout == Layout::symmetric ? column : cells.top(column);
      for (std::int64_t row = top; row < cells.rows; ++row) {
        ASSERT_EQ(writes[cells.offset(row, column)], 1) << round;
      }
    }
  }
}

TEST(Plan, WidensTheStripsOfATriangle) {
  const Operand x{nullptr, 10000, 1000, 10000, Element::float64, Order::by_column, Place::host};
  const Pairing job{x, x, Layout::packed, Element::float64};
  const Plan plan = make_plan(job, {16, 64, 1, 1e12}, kMiB * kMiB);
  std::int64_t tiles = 0;
  std::int64_t cells = 0;
  plan.for_each_tile([&](const Tile& tile) {
    EXPECT_EQ(tile.destination(0), cells);
    EXPECT_LE(tile.cells.size() * kBytes<double>, plan.tile_bytes);
    cells += tile.cells.size();
    ++tiles;
  });
  EXPECT_EQ(cells, job.cells().size());
  EXPECT_LE(tiles, ceil_div(cells, kMostTileCells) + 2);
}

TEST(Plan, CountsTheEmptyPartOfAThinTilesBlocks) {
  const Operand x{nullptr, 1000000, 1000, 1000000, Element::float64, Order::by_column, Place::host};
  const Pairing job{x, x.block({0, 1}, {0, 1000}), Layout::dense, Element::float64};
  const Plan plan = make_plan(job, {16, 64, 1, 1e9}, kMiB * kMiB);
  EXPECT_LE(32 * plan.tiling.tile_rows * plan.launch_depth, 1e9);
}

TEST(Tiling, OffsetsPassThirtyTwoBits) {
  const Tiling tiling{200000, 200000, Layout::packed, 200000, 64};
  const Tile last = tiling.at(tiling.count() - 1);
  EXPECT_EQ(last.destination(0) + last.cells.size(), 19999900000);
}

}  // namespace
}  // namespace gpustats
