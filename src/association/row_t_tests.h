#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "association/max_t.h"

// Two-sample t tests of each row of a matrix, with permutation p-values.

namespace gpustats {

using GroupSizes = std::array<double, 2>;

struct RowTests {
  MatrixView x;               // no infinities; and no missing values, if there are permutations
  const std::int32_t* group;  // 1 or 2 for each column
  bool pooled;                // Student's test, and not Welch's
  Permutations permutations;  // of `group`; there may be none

  [[nodiscard]] GroupSizes group_sizes() const {
    const auto first = std::count(group, group + x.columns, 1);
    return {static_cast<double>(first), static_cast<double>(x.columns - first)};
  }
  // Whether t.test() takes groups of these sizes.
  [[nodiscard]] bool has_enough(GroupSizes n) const {
    return std::min(n[0], n[1]) >= (pooled ? 1 : 2) && n[0] + n[1] >= 3;
  }
};

struct RowTestTable {
  OutputView<double> mean1;
  OutputView<double> mean2;
  OutputView<double> statistic;
  OutputView<double> df;
  OutputView<double> p_value;
  PermutedPValues permuted;  // with no permutations, only its `missing` is used
};

// The tests themselves run on the host, and the permutations on the device.
RunStats compute_row_tests(const Device& device, const RowTests& tests, const RowTestTable& table,
                           const CallContext& call);

}  // namespace gpustats
