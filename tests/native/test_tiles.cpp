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

PairwiseProblem random_problem(Random& random, double max_rows) {
  const auto layout = static_cast<Layout>(random.below(3));
  const std::int64_t inner = random.up_to(1e8);
  const auto operand = [&](std::int64_t rows) { return host_matrix(nullptr, rows, inner); };
  const MatrixView left = operand(1 + random.up_to(max_rows));
  return {left, layout == Layout::dense ? operand(random.up_to(max_rows)) : left, layout,
          random.below(2) == 0 ? DType::float32 : DType::float64};
}

KernelTraits random_traits(Random& random) {
  return {4 * std::int64_t{random.below(7)}, 64 * random.up_to(4), 4096 * random.up_to(150),
          1e6 * static_cast<double>(random.up_to(1e6))};
}

TEST(TilePlan, KeepsToTheBudgetAndTheLaunchLimit) {
  Random random;
  for (int round = 0; round < 100000; ++round) {
    const PairwiseProblem problem = random_problem(random, 1e9);
    const KernelTraits traits = random_traits(random);
    const std::int64_t budget = kMinDeviceBytes * random.up_to(1e8);
    const TilePlan plan = make_tile_plan(problem, traits, budget);
    const Tiling& tiling = plan.tiling;
    const std::int64_t elements = tiling.tile_rows * tiling.tile_columns;
    ASSERT_GE(std::min(elements, plan.launch_inner_dim), 1) << round;
    ASSERT_LE(plan.device_bytes(), budget) << round;
    ASSERT_LE(std::max(elements, traits.filling_elements) * plan.launch_inner_dim,
              traits.launch_terms);
    ASSERT_TRUE(problem.layout == Layout::dense || tiling.tile_rows >= tiling.tile_columns)
        << round;
    const std::int64_t needed = plan.resident
                                    ? problem.left.rows * problem.inner_dim()
                                    : kPanelBuffers * tiling.tile_rows * plan.launch_inner_dim;
    ASSERT_EQ(plan.left_bytes, needed * dtype_bytes(problem.arithmetic)) << round;
  }
}

TEST(TilePlan, GivesThreadsWholeRowsWithinTheBudget) {
  Random random;
  int planned = 0;
  for (int round = 0; round < 100000; ++round) {
    PairwiseProblem problem = random_problem(random, 1e7);
    problem.arithmetic = DType::float64;
    KernelTraits traits = random_traits(random);
    traits.thread_scratch = {8 * random.up_to(1e6), random.up_to(3e5)};
    traits.max_elements = random.up_to(kMaxTileElements);
    const std::int64_t budget = kMinDeviceBytes * random.up_to(1e8);
    const std::int64_t row_bytes = 8 * problem.inner_dim();
    if (5 * row_bytes + traits.thread_scratch.bytes + 40 > budget || row_bytes > kMaxLineBytes) {
      ASSERT_THROW(make_tile_plan(problem, traits, budget), Error) << round;
      continue;
    }
    const TilePlan plan = make_tile_plan(problem, traits, budget);
    const Tiling& tiling = plan.tiling;
    ASSERT_LE(plan.device_bytes(), budget) << round;
    ASSERT_EQ(plan.launch_inner_dim, problem.inner_dim()) << round;
    ASSERT_GE(std::min({plan.threads, tiling.tile_rows, tiling.tile_columns}), 1) << round;
    ASSERT_LE(tiling.tile_rows * tiling.tile_columns, traits.max_elements) << round;
    ASSERT_TRUE(problem.layout == Layout::dense || tiling.tile_rows >= tiling.tile_columns)
        << round;
    ++planned;
  }
  EXPECT_GT(planned, 10000);
}

TEST(TilePlan, RefusesLessThanTheMinBudget) {
  Random random;
  EXPECT_THROW(
      make_tile_plan(random_problem(random, 9), random_traits(random), kMinDeviceBytes - 1), Error);
}

// How many times each element of the result is written, when tiles are moved in random chunks.
std::vector<int> count_writes(const PairwiseProblem& problem, const TilePlan& plan,
                              Random& random) {
  std::vector<int> writes(problem.shape().size());
  plan.for_each_tile([&](const Tile& tile) {
    EXPECT_LE(tile.shape.size() * kBytes<double>, plan.tile_bytes);
    const Chunks chunks(tile.shape.size(), random.up_to(5000), random.up_to(5000));
    for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
      tile.for_each_run(chunks.at(chunk), [&](std::int64_t offset, Range run) {
        for (std::int64_t i = 0; i < run.count; ++i) ++writes.at(offset + i);
      });
    }
  });
  return writes;
}

TEST(Tiling, WritesEveryWantedElementOnce) {
  Random random;
  for (int round = 0; round < 1000; ++round) {
    const PairwiseProblem problem = random_problem(random, 300);
    const TilePlan plan = make_tile_plan(problem, random_traits(random), kKiB * random.up_to(1e4));
    const std::vector<int> writes = count_writes(problem, plan, random);
    ASSERT_EQ(std::count(writes.begin(), writes.end(), 1), plan.tiling.size()) << round;
    const TileShape shape = problem.shape();
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      const std::int64_t top = problem.layout == Layout::symmetric ? column : shape.top(column);
      for (std::int64_t row = top; row < shape.rows; ++row) {
        ASSERT_EQ(writes[shape.offset(row, column)], 1) << round;
      }
    }
  }
}

TEST(TilePlan, WidensTheStripsOfATriangle) {
  const MatrixView x = host_matrix(nullptr, 10000, 1000);
  const PairwiseProblem problem{x, x, Layout::packed, DType::float64};
  const TilePlan plan = make_tile_plan(problem, {16, 64, 1, 1e12}, kMiB * kMiB);
  std::int64_t tiles = 0;
  std::int64_t elements = 0;
  plan.for_each_tile([&](const Tile& tile) {
    EXPECT_EQ(tile.destination(0), elements);
    EXPECT_LE(tile.shape.size() * kBytes<double>, plan.tile_bytes);
    elements += tile.shape.size();
    ++tiles;
  });
  EXPECT_EQ(elements, problem.shape().size());
  EXPECT_LE(tiles, ceil_div(elements, kMaxTileElements) + 2);
}

TEST(TilePlan, CountsTheEmptyPartOfAThinTilesBlocks) {
  const MatrixView x = host_matrix(nullptr, 1000000, 1000);
  const PairwiseProblem problem{x, x.block({0, 1}, {0, 1000}), Layout::dense, DType::float64};
  const TilePlan plan = make_tile_plan(problem, {16, 64, 1, 1e9}, kMiB * kMiB);
  EXPECT_LE(32 * plan.tiling.tile_rows * plan.launch_inner_dim, 1e9);
}

TEST(Tiling, OffsetsPassThirtyTwoBits) {
  const Tiling tiling{200000, 200000, Layout::packed, 200000, 64};
  const Tile last = tiling.at(tiling.count() - 1);
  EXPECT_EQ(last.destination(0) + last.shape.size(), 19999900000);
}

}  // namespace
}  // namespace gpustats
