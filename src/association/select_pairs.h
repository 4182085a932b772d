#pragma once

#include "association/job.h"

namespace gpustats {

// Runs a CorPairsJob on the host, by filtering the correlations that `columns` computes.
RunStats select_pairs_on_host(const CorPairsJob& job, const ComputeColumns& columns, Sink& sink,
                              const CallContext& call);

}  // namespace gpustats
