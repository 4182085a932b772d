#include "r_linalg.h"

#include <unistd.h>

#include <cstdint>
#include <string>

#include "base/stopwatch.h"
#include "r_bridge.h"
#include "r_run.h"
#include "runtime/memory_sink.h"

// It relies on the headers above.
#include <R_ext/Altrep.h>

// The entry points for matrices in device memory.

namespace gpustats::r {
namespace {

// What an external pointer points to.
struct Allocation {
  double* values = nullptr;
  std::int64_t size = 0;
  int gpu = 0;
  pid_t process = getpid();

  // A forked child must not call CUDA.
  ~Allocation() {
    if (values != nullptr && process == getpid()) cuda_library()->free(values);
  }
};

using Owner = Rcpp::XPtr<Allocation>;

const Allocation& allocation_of(SEXP pointer) {
  return *static_cast<const Allocation*>(R_ExternalPtrAddr(pointer));
}

R_xlen_t vector_length(SEXP vector) { return allocation_of(R_altrep_data1(vector)).size; }

// R asks for this to serialise or copy the vector. It may jump out, so nothing has a destructor.
void* vector_data(SEXP vector, Rboolean /*writeable*/) {
  if (R_altrep_data2(vector) == R_NilValue) {
    SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("gpustats"))));
    SEXP call = PROTECT(Rf_lang2(Rf_install("download_values"), vector));
    R_set_altrep_data2(vector, Rf_eval(call, package));
    UNPROTECT(3);
  }
  return REAL(R_altrep_data2(vector));
}

// With no method to serialise it, R writes such a vector as a plain one. The class names no
// library, so that R does not take its methods away when the package is unloaded.
R_altrep_class_t vector_class() {
  static const R_altrep_class_t made = [] {
    const R_altrep_class_t type = R_make_altreal_class("device_vector", "gpustats", nullptr);
    R_set_altrep_Length_method(type, vector_length);
    R_set_altvec_Dataptr_method(type, vector_data);
    return type;
  }();
  return made;
}

// Calls `use` with the CUDA library, and returns an account of the run.
template <class Use>
Rcpp::List run_on_arrays(const Rcpp::List& run, Use use) {
  return run_on_backend(run, [&](Backend& /*backend*/, const CallContext& call) {
    return Outcome{use(cuda_library().value(), call), arithmetic_of(run), false};
  });
}

}  // namespace

Array array_of(const Rcpp::List& handle) {
  SEXP pointer = handle["pointer"];
  const Rcpp::NumericVector dim = handle["dim"];
  require_input(dim.size() == 2 && dim[0] >= 0 && dim[1] >= 0, "a matrix");
  const Allocation* held = TYPEOF(pointer) == EXTPTRSXP ? Owner(pointer).get() : nullptr;
  require_input(dim[0] * dim[1] <= (held == nullptr ? 0 : static_cast<double>(held->size)),
                "as many values on the GPU as the dimensions call for");
  return {held == nullptr ? nullptr : held->values, static_cast<std::int64_t>(dim[0]),
          static_cast<std::int64_t>(dim[1])};
}

}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
SEXP new_array_cpp(double size, const Rcpp::List& run) {
  using namespace gpustats;
  const r::Owner owner(new r::Allocation);
  r::run_on_arrays(run, [&](const CudaLibrary& library, const CallContext& call) {
    owner->size = static_cast<std::int64_t>(size);
    owner->gpu = call.resources.device;
    owner->values = library.allocate(owner->size, call);
    return RunStats{};
  });
  return owner;
}

// [[Rcpp::export(rng = false)]]
void free_array_cpp(SEXP pointer) { gpustats::r::Owner(pointer).release(); }

// `x` is a double, integer or logical vector. NA in the last two becomes NaN.
// [[Rcpp::export(rng = false)]]
Rcpp::List upload_cpp(const Rcpp::List& array, SEXP x, const Rcpp::List& run) {
  using namespace gpustats;
  const Array to = r::array_of(array);
  const MatrixView from = r::view_of(x, to.size(), 1);
  return r::run_on_arrays(run, [&](const CudaLibrary& library, const CallContext& call) {
    return library.upload(from, to.values, call);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List download_cpp(SEXP result, const Rcpp::List& array, const Rcpp::List& run) {
  using namespace gpustats;
  const Array from = r::array_of(array);
  MemorySink sink(r::doubles_of(result, from.size()), from.size());
  return r::run_on_arrays(run, [&](const CudaLibrary& library, const CallContext& call) {
    return library.download(from, sink, call);
  });
}

// src/linalg/cuda/array_ops.h lists the routines. The account has the `status`.
// [[Rcpp::export(rng = false)]]
Rcpp::List step_cpp(const std::string& routine, const std::string& variant,
                    const Rcpp::List& arrays, const Rcpp::List& run) {
  using namespace gpustats;
  ArrayOpJob job{routine.c_str(), variant.c_str(), {}, r::arithmetic_of(run), 0};
  for (int i = 0; i < arrays.size() && i < kMaxOpArrays; ++i)
    job.arrays[i] = r::array_of(Rcpp::as<Rcpp::List>(arrays[i]));
  r::require_input(arrays.size() == 0 || job.arrays[0].size() > 0, "a result that is not empty");
  int status = 0;
  Rcpp::List account =
      r::run_on_arrays(run, [&](const CudaLibrary& library, const CallContext& call) {
        const Stopwatch stopwatch;
        status = library.run_array_op(job, call);
        return RunStats{0, 0, stopwatch.seconds(), 0, 0, 0};
      });
  account["answer"] = status;
  return account;
}

// A double vector of the array's values, which R reads through a copy and never changes.
// [[Rcpp::export(rng = false)]]
SEXP device_vector_cpp(SEXP pointer) {
  SEXP vector = R_new_altrep(gpustats::r::vector_class(), pointer, R_NilValue);
  MARK_NOT_MUTABLE(vector);
  return vector;
}

// list(pointer, gpu) for such a vector, and NULL for any other.
// [[Rcpp::export(rng = false)]]
SEXP whereabouts_cpp(SEXP vector) {
  using namespace gpustats;
  if (!r::cuda_library() || R_altrep_inherits(vector, r::vector_class()) == FALSE)
    return R_NilValue;
  SEXP pointer = R_altrep_data1(vector);
  return Rcpp::List::create(Rcpp::Named("pointer") = pointer,
                            Rcpp::Named("gpu") = r::allocation_of(pointer).gpu);
}
