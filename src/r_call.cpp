#include "r_call.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "r_bridge.h"

namespace gpustats::r {
namespace {

// R leaves by a long jump on Ctrl-C, a time limit or an error in `tick`. Rcpp turns the jump into
// an exception, and resumes it once the native code has unwound.
class RProgress final : public Progress {
 public:
  explicit RProgress(const Rcpp::Function& tick) : tick_(tick) {}

  void poll(double fraction_done) override {
    Rcpp::unwindProtect([] {
      R_CheckUserInterrupt();
      return R_NilValue;
    });
    tick_(fraction_done);
  }

 private:
  Rcpp::Function tick_;
};

Resources resources_of(const Rcpp::List& ctx) {
  return {budget_of(Rcpp::as<double>(ctx["memory"])), Rcpp::as<int>(ctx["gpu"]),
          Rcpp::as<int>(ctx["threads"])};
}

}  // namespace

std::int64_t budget_of(double bytes) { return static_cast<std::int64_t>(std::min(bytes, 0x1p62)); }

DType arithmetic_of(const Rcpp::List& ctx) {
  return Rcpp::as<std::string>(ctx["precision"]) == "single" ? DType::float32 : DType::float64;
}

Rcpp::List run_on_device(
    const Rcpp::List& ctx,
    const std::function<RunStats(const Device&, const CallContext&)>& compute) {
  RunStats stats;
  guarded(ctx["call"], [&] {
    RProgress progress(Rcpp::as<Rcpp::Function>(ctx["tick"]));
    CallContext call{resources_of(ctx), progress};
    const bool on_gpu = Rcpp::as<std::string>(ctx["device"]) == "cuda";
    if (!on_gpu)
      call.instruction_set = instruction_set_named(Rcpp::as<std::string>(ctx["instruction_set"]));
    stats = compute(Device(on_gpu ? &cuda_library().value() : nullptr), call);
  });

  const bool single = stats.arithmetic == DType::float32 && stats.path == ComputePath::as_requested;
  // The names are made once, since that would take a good part of a short call.
  static const Rcpp::CharacterVector& stages =
      *new Rcpp::CharacterVector{"setup", "upload", "compute", "download"};
  static const Rcpp::CharacterVector& fields = *new Rcpp::CharacterVector{
      "seconds", "precision", "integers", "prefiltered", "in_halves", "warns"};
  Rcpp::NumericVector seconds{stats.setup, stats.upload, stats.compute, stats.download};
  Rf_setAttrib(seconds, R_NamesSymbol, stages);
  Rcpp::List list =
      Rcpp::List::create(seconds, single ? "single" : "double", stats.path == ComputePath::integers,
                         stats.prefiltered, stats.in_halves, stats.warns != 0);
  Rf_setAttrib(list, R_NamesSymbol, fields);
  return list;
}

Rcpp::List on_host(const Rcpp::List& ctx, const std::function<void(const CallContext&)>& body) {
  return run_on_device(ctx, [&](const Device& /*device*/, const CallContext& call) {
    body(call);
    return RunStats{};
  });
}

}  // namespace gpustats::r
