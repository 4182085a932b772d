#pragma once

#include <cstdint>
#include <limits>

#include "base/matrix_view.h"
#include "base/pairwise_problem.h"
#include "runtime/task_group.h"

// Finds whether data are whole numbers, and their range. With that, either device can choose a
// faster arithmetic than doubles that is still exact.

namespace gpustats {

constexpr std::int64_t kMaxInteger = std::numeric_limits<std::int32_t>::max();

// The minimum and maximum of some values, and whether all are integers.
struct IntegerRange {
  std::int64_t min = std::numeric_limits<std::int32_t>::max();
  std::int64_t max = std::numeric_limits<std::int32_t>::min();
  bool has_missing = false;
  bool is_sample = false;    // only some of the values were read, so the true range may be wider
  bool all_integers = true;  // each value is missing, or a whole number in R's integer range

  void add(double value);
  void add(const IntegerRange& other);
  void add(const MatrixView& host);
};

// The range of both operands, which must be on the host. It stops at a value that is not an
// integer, and then only `all_integers` is meaningful.
IntegerRange integer_range(const PairwiseProblem& problem, TaskGroup& tasks);

}  // namespace gpustats
