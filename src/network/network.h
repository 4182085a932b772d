#pragma once

#include "association/prepare_correlations.h"
#include "hclust/hclust.h"
#include "network/job.h"
#include "runtime/device.h"
#include "runtime/memory_sink.h"

// The part of co-expression networks that is the same on both devices. Each function sets the job's
// `correlations` to those `wanted`, of two genes or more. Sparse genes must be in CSC form, with no
// missing value.
namespace gpustats {

RunStats compute_connectivities(const Device& device, const Correlations& wanted,
                                ConnectivityJob job, const CallContext& call);

// For TomOutput::similarity or TomOutput::dist.
RunStats compute_tom(const Device& device, const Correlations& wanted, TomJob job,
                     MemorySink& result, const CallContext& call);

// The average linkage of 1 - TOM.
RunStats compute_tom_tree(const Device& device, const Correlations& wanted, TomJob job,
                          const Tree& tree, const CallContext& call);

}  // namespace gpustats
