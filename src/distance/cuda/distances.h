#pragma once

#include <cstdint>
#include <optional>

#include "distance/cuda/integer_packing.h"
#include "pairwise/cuda/tile_kernel.h"
#include "runtime/call.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

// What the device holds for the operands of distances in a job's arithmetic.
constexpr Element stored_for_distances(Element arithmetic) {
  return arithmetic == Element::float32 ? Element::float_pair : arithmetic;
}

// A job of distances as the pipeline is to run it. Where integer arithmetic gives the same answer,
// and the codes fit on the device, it uploads those, and keeps them for as long as it lives.
class DistanceWork {
 public:
  DistanceWork(Session& session, const DistanceJob& job, const Call& call);

  [[nodiscard]] const Pairing& pairing() const { return pairing_; }
  [[nodiscard]] const Operation& operation() const { return operation_; }
  // The pipeline's report, with what went before it.
  [[nodiscard]] Report with_own(Report report) const {
    report.add(report_);
    return report;
  }

 private:
  enum class Attempt { done, wrong_coding, impossible };
  Attempt try_coding(const std::optional<Coding>& coding, Reduction reduction, Team& team);

  Session& session_;
  const DistanceJob& job_;
  Reservation memory_;
  Pairing pairing_;
  Operation operation_;
  Report report_{};
};

}  // namespace gpustats::cuda
