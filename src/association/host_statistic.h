#pragma once

#include <cstdint>
#include <vector>

#include "association/statistic.h"
#include "base/matrix_view.h"
#include "runtime/task_group.h"

namespace gpustats {

// One variable's prepared column, which is a row of `prepared`.
inline const double* column_at(const MatrixView& prepared, std::int64_t index) {
  return static_cast<const double*>(prepared.data) + index * prepared.stride;
}

// Computes a statistic on the CPU for one pair after another, inside a task of `tasks`. It owns the
// scratch, so each thread needs its own.
template <class Stat>
class HostStatistic {
 public:
  HostStatistic(const StatParams& params, TaskGroup& tasks)
      : params_(params),
        tasks_(tasks),
        slice_steps_(slice_steps<Stat>(params)),
        scratch_(Stat::scratch_size(params)) {}

  // Returns the finished statistic, whose scratch is valid until the next call.
  Stat run(const double* x, const double* y, double product) {
    constexpr std::int64_t kSlicesPerCheckpoint = 128;
    Stat statistic = statistic_of<Stat>(params_, {x, 1}, {y, 1}, {scratch_.data(), 1});
    for (Position at{statistic.start(product), 0}; at.pass != kDone;) {
      steps_ += run_slice(statistic, at, slice_steps_);
      if (steps_ < kSlicesPerCheckpoint * slice_steps_) continue;
      steps_ = 0;
      tasks_.checkpoint();
    }
    return statistic;
  }

 private:
  const StatParams& params_;
  TaskGroup& tasks_;
  int slice_steps_;
  std::vector<typename Stat::Scratch> scratch_;
  std::int64_t steps_ = 0;
};

}  // namespace gpustats
