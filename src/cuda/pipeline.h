#pragma once

#include <cstdint>
#include <functional>

#include "core/backend.h"
#include "cuda/kernels.h"
#include "cuda/session.h"

namespace gpustats::cuda {

// A Pairing's arithmetic on the device.
struct Operation {
  std::function<void(const Launch&)> launch;
  double instructions_per_term;
  std::int64_t carry_bytes;    // as in Demand
  std::int64_t strip_columns;  // as in Demand
};

// Runs an operation tile by tile, with upload, compute and download overlapped. However it ends,
// no thread and no kernel is still at work afterwards.
Report run_pipeline(Session& session, const Pairing& job, const Operation& operation, Sink& sink,
                    const Call& call);

}  // namespace gpustats::cuda
