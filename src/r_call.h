#pragma once

#include <Rcpp.h>

#include <functional>

#include "r_bridge.h"
#include "r_views.h"
#include "runtime/device.h"

// What the entry points that compute have in common. Their last argument, `ctx`, is the list of a
// call's settings that R/run.R makes.
namespace gpustats::r {

// Resources::device_bytes for the option `gpustats.memory`, which may be infinite.
std::int64_t budget_of(double bytes);

// float32 if `ctx` asks for single precision, and otherwise float64.
DType arithmetic_of(const Rcpp::List& ctx);

// Calls `compute` inside guarded(), with the device that `ctx` names. Returns its stats as a list,
// to which the entry point may add fields.
Rcpp::List run_on_device(const Rcpp::List& ctx,
                         const std::function<RunStats(const Device&, const CallContext&)>& compute);

// run_on_device() for work on the host that runs no job.
Rcpp::List on_host(const Rcpp::List& ctx, const std::function<void(const CallContext&)>& body);

}  // namespace gpustats::r
