#pragma once

#include "runtime/call.h"

namespace gpustats::cpu {

// Backend::linkage() in host memory, on the distances that `backend` computes or the job gives.
RunStats agglomerate(Backend& backend, const HclustJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats::cpu
