#include "r_run.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "pairwise/cpu/run_tiles.h"
#include "r_bridge.h"
#include "r_linalg.h"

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

Resources resources_of(const Rcpp::List& run) {
  constexpr double kNoLimit = 0x1p62;
  return {static_cast<std::int64_t>(std::min(Rcpp::as<double>(run["memory"]), kNoLimit)),
          Rcpp::as<int>(run["gpu"]), Rcpp::as<int>(run["threads"])};
}

}  // namespace

MatrixView view_of(SEXP x, std::int64_t rows, std::int64_t columns) {
  require_input(TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP, "numbers");
  require_input(rows >= 0 && columns >= 0 && (columns == 0 || rows <= Rf_xlength(x) / columns),
                "as many values as the dimensions call for");
  const void* data = nullptr;
  // An ALTREP vector may allocate here, and so fail.
  Rcpp::unwindProtect([&] {
    data = DATAPTR_RO(x);
    return R_NilValue;
  });
  const DType dtype = TYPEOF(x) == REALSXP ? DType::float64 : DType::int32;
  return {data, rows, columns, rows, dtype, Order::by_column, MemorySpace::host};
}

MatrixView matrix_of(SEXP x) {
  if (TYPEOF(x) == VECSXP) return array_of(x).view();
  require_input(Rf_isMatrix(x) == TRUE, "a matrix");
  return view_of(x, Rf_nrows(x), Rf_ncols(x));
}

double* doubles_of(SEXP x, std::int64_t size) {
  require_input(TYPEOF(x) == REALSXP, "doubles");
  return static_cast<double*>(const_cast<void*>(view_of(x, size, 1).data));
}

std::int32_t* integers_of(SEXP x, std::int64_t size) {
  require_input(TYPEOF(x) == INTSXP, "integers");
  return static_cast<std::int32_t*>(const_cast<void*>(view_of(x, size, 1).data));
}

Range range_of(const std::vector<double>& span, std::int64_t columns) {
  require_input(span.size() == 2 && 0 <= span[0] && span[0] <= span[1] &&
                    span[1] <= static_cast<double>(columns),
                "a span within the result");
  return {static_cast<std::int64_t>(span[0]), static_cast<std::int64_t>(span[1] - span[0])};
}

DType arithmetic_of(const Rcpp::List& run) {
  return Rcpp::as<std::string>(run["precision"]) == "single" ? DType::float32 : DType::float64;
}

DistanceJob distance_job(const MatrixView& left, const MatrixView& right, Layout layout,
                         const Rcpp::List& metric, const Rcpp::List& run) {
  require_input(left.columns == right.columns, "points with the same columns");
  return {{left, right, layout, arithmetic_of(run)},
          CHAR(STRING_ELT(metric["name"], 0)),
          Rcpp::as<double>(metric["power"]),
          NA_REAL};
}

Rcpp::List run_on_backend(const Rcpp::List& run,
                          const std::function<Outcome(Backend&, const CallContext&)>& compute) {
  Outcome outcome{};
  guarded(run["call"], [&] {
    RProgress progress(Rcpp::as<Rcpp::Function>(run["tick"]));
    const CallContext call{resources_of(run), progress};
    if (Rcpp::as<std::string>(run["device"]) == "cuda") {
      outcome = compute(cuda_library().value(), call);
    } else {
      cpu::CpuBackend backend(Rcpp::as<std::string>(run["instruction_set"]));
      outcome = compute(backend, call);
    }
  });
  using Rcpp::Named;
  const RunStats& stats = outcome.stats;
  const bool single =
      outcome.arithmetic == DType::float32 && stats.path == ComputePath::as_requested;
  return Rcpp::List::create(
      Named("seconds") = Rcpp::NumericVector::create(
          Named("setup") = stats.setup, Named("upload") = stats.upload,
          Named("compute") = stats.compute, Named("download") = stats.download),
      Named("precision") = single ? "single" : "double",
      Named("integers") = stats.path == ComputePath::integers,
      Named("filtered") = stats.prefiltered, Named("warns") = outcome.warns);
}

Rcpp::List on_host(const Rcpp::List& run, const std::function<void(const CallContext&)>& act) {
  return run_on_backend(run, [&](Backend& /*backend*/, const CallContext& call) {
    act(call);
    return Outcome{};
  });
}

}  // namespace gpustats::r
