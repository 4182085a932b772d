#pragma once

#include <cstdint>
#include <limits>

#include "base/matrix_view.h"
#include "base/pairwise_problem.h"
#include "runtime/call.h"
#include "runtime/task_group.h"

// Whether data are whole numbers, and their range: what either backend needs to leave doubles.

namespace gpustats {

constexpr std::int64_t kLargestInteger = std::numeric_limits<std::int32_t>::max();

// What some values are like.
struct IntegerRange {
  std::int64_t lowest = std::numeric_limits<std::int32_t>::max();
  std::int64_t highest = std::numeric_limits<std::int32_t>::min();
  bool has_missing = false;
  bool is_sample = false;
  bool all_integers = true;  // all but the gaps are whole numbers that R could store as integers

  void add(double value);
  void add(const IntegerRange& other);
  void add(const MatrixView& host);
};

// Of both host operands. It stops early, with no range, once they are not whole.
IntegerRange integer_range(const PairwiseProblem& job, TaskGroup& tasks);

}  // namespace gpustats
