#pragma once

#include "runtime/call.h"

namespace gpustats::cpu {

// Backend::linkage() in host memory, on the distances that `backend` computes or the job gives.
Report agglomerate(Backend& backend, const LinkageJob& job, Sink& sink, const Call& call);

}  // namespace gpustats::cpu
