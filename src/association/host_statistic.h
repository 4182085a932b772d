#pragma once

#include <cstdint>
#include <vector>

#include "association/statistic.h"
#include "base/matrix_view.h"
#include "runtime/task_group.h"

namespace gpustats {

inline const double* record_at(const Operand& records, std::int64_t index) {
  return static_cast<const double*>(records.data) + index * records.stride;
}

// Measures pairs one after another, in a task of a team.
template <class M>
class HostMeasure {
 public:
  HostMeasure(const Design& design, Team& team)
      : design_(design),
        team_(team),
        leg_steps_(leg_steps<M>(design)),
        scratch_(M::scratch_cells(design)) {}

  // The finished measure, good until the next call.
  M run(const double* x, const double* y, double product) {
    constexpr std::int64_t kLegsPerCheckpoint = 128;
    M measure = measure_of<M>(design_, {x, 1}, {y, 1}, {scratch_.data(), 1});
    for (Position at{measure.start(product), 0}; at.pass != kDone;) {
      steps_ += take_leg(measure, at, leg_steps_);
      if (steps_ < kLegsPerCheckpoint * leg_steps_) continue;
      steps_ = 0;
      team_.advance(0);
    }
    return measure;
  }

 private:
  const Design& design_;
  Team& team_;
  int leg_steps_;
  std::vector<typename M::Cell> scratch_;
  std::int64_t steps_ = 0;
};

}  // namespace gpustats
