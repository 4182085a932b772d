#include <cstdint>
#include <string>

#include "matrix/inspect.h"
#include "r_call.h"
#include "runtime/transfer_jobs.h"

// Altrep.h needs R's types, which the headers above declare.
#include <R_ext/Altrep.h>

// The entry points for matrices in device memory.

namespace gpustats::r {
namespace {

using Owner = Rcpp::XPtr<Allocation>;

const Allocation& allocation_of(SEXP pointer) {
  return *static_cast<const Allocation*>(R_ExternalPtrAddr(pointer));
}

R_xlen_t vector_length(SEXP vector) { return allocation_of(R_altrep_data1(vector)).buffer.size(); }

// The ALTREP Dataptr method, which R calls to serialise or copy the vector. It downloads the values
// once. R may long-jump out of here, so nothing has a destructor.
void* vector_data(SEXP vector, Rboolean /*writeable*/) {
  if (R_altrep_data2(vector) == R_NilValue) {
    SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("gpustats"))));
    SEXP call = PROTECT(Rf_lang2(Rf_install("download_values"), vector));
    R_set_altrep_data2(vector, Rf_eval(call, package));
    UNPROTECT(3);
  }
  return REAL(R_altrep_data2(vector));
}

// The ALTREP class of a vector whose values are in a device array. It has no method to serialise
// it, so R writes such a vector as a plain one. The class names no DLL, so that R does not remove
// its methods when the package is unloaded.
R_altrep_class_t vector_class() {
  static const R_altrep_class_t made = [] {
    const R_altrep_class_t type = R_make_altreal_class("device_vector", "gpustats", nullptr);
    R_set_altrep_Length_method(type, vector_length);
    R_set_altvec_Dataptr_method(type, vector_data);
    return type;
  }();
  return made;
}

template <class Job>
Rcpp::List run_array_job(const Job& job, Sink& sink, const Rcpp::List& ctx) {
  return run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return with_arithmetic(device.run(job, sink, call), arithmetic_of(ctx));
  });
}

SEXP new_device_vector(SEXP pointer) {
  SEXP vector = R_new_altrep(vector_class(), pointer, R_NilValue);
  MARK_NOT_MUTABLE(vector);
  return vector;
}

// The operand of direct_op_cpp() that is in host memory, and the job's array that needs its values.
struct HostOperand {
  MatrixView values{};
  Array* array = nullptr;
};

// Describes an operand of direct_op_cpp() in the job. Returns false unless it is NULL, one double,
// a device vector of this shape on the GPU in use, or the first vector of doubles in host memory.
bool set_operand(ArrayOpJob& job, int index, SEXP operand, const int* shape, int gpu,
                 HostOperand& on_host) {
  Array& array = job.arrays[index];
  array = {nullptr, shape[0], shape[1]};
  if (R_altrep_inherits(operand, vector_class()) != FALSE) {
    const Allocation& allocation = allocation_of(R_altrep_data1(operand));
    array.values = allocation.buffer.data<double>();
    return allocation.gpu == gpu && array.size() == allocation.buffer.size();
  }
  if (TYPEOF(operand) != REALSXP) return operand == R_NilValue;
  if (array.size() == 0) {
    if (XLENGTH(operand) == 1) job.scalar = REAL_ELT(operand, 0);
    return XLENGTH(operand) == 1;
  }
  if (on_host.array != nullptr) return false;
  on_host = {view_of(operand, array.size(), 1), &array};
  return true;
}

// Copies the operand, if there is one, to a buffer whose bytes it takes from the call's budget.
DeviceBuffer upload(const HostOperand& operand, const Device& device, CallContext& call) {
  if (operand.array == nullptr) return {};
  DeviceBuffer buffer(device, DType::float64, operand.array->size(), Lifetime::persistent, call);
  device.run(UploadJob{operand.values, buffer.view(operand.values)}, call);
  operand.array->values = buffer.data<double>();
  call.resources.device_bytes -= buffer.size() * kBytes<double>;
  return buffer;
}

class NoProgress final : public Progress {
 public:
  void poll(double /*fraction_done*/) override {}
};

}  // namespace
}  // namespace gpustats::r

// [[Rcpp::export(rng = false)]]
SEXP new_array_cpp(double size, const Rcpp::List& ctx) {
  using namespace gpustats;
  const r::Owner owner(new r::Allocation);
  r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    owner->gpu = call.resources.device;
    owner->buffer = DeviceBuffer(device, DType::float64, static_cast<std::int64_t>(size),
                                 Lifetime::persistent, call);
    return RunStats{};
  });
  return owner;
}

// [[Rcpp::export(rng = false)]]
void free_array_cpp(SEXP pointer) { gpustats::r::Owner(pointer).release(); }

// `x` is a double, integer or logical vector. NA in the last two becomes NaN.
// [[Rcpp::export(rng = false)]]
Rcpp::List upload_cpp(const Rcpp::List& array, SEXP x, const Rcpp::List& ctx) {
  using namespace gpustats;
  const Array to = r::array_of(array);
  const MatrixView from =
      r::is_frame_matrix(x) ? r::matrix_or_frame_of(x) : r::view_of(x, to.size(), 1);
  r::require_input(from.rows * from.columns == to.size(), "as many values as the array has");
  NoSink none;
  return r::run_array_job(UploadJob{from, on_device(from, to.values, DType::float64)}, none, ctx);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List download_cpp(SEXP result, const Rcpp::List& array, const Rcpp::List& ctx) {
  using namespace gpustats;
  const Array from = r::array_of(array);
  MemorySink sink = r::sink_of(result, from.size());
  return r::run_array_job(DownloadJob{from.values, from.size()}, sink, ctx);
}

// Runs an array op. src/linalg/cuda/array_ops.h lists the routines. The stats have its `status`.
// [[Rcpp::export(rng = false)]]
Rcpp::List array_op_cpp(const std::string& routine, const std::string& variant,
                        const Rcpp::List& arrays, const Rcpp::List& ctx) {
  using namespace gpustats;
  std::int32_t status = 0;
  ArrayOpJob job{routine.c_str(), variant.c_str(), {}, {&status, 1}, r::arithmetic_of(ctx)};
  for (int i = 0; i < arrays.size() && i < kMaxOpArrays; ++i)
    job.arrays[i] = r::array_of(Rcpp::as<Rcpp::List>(arrays[i]));
  r::require_input(arrays.size() == 0 || job.arrays[0].size() > 0, "a result that is not empty");
  NoSink none;
  Rcpp::List stats = r::run_array_job(job, none, ctx);
  stats["status"] = status;
  return stats;
}

// Wraps a device array in an ALTREP double vector, which R reads through a host copy and never
// changes.
// [[Rcpp::export(rng = false)]]
SEXP device_vector_cpp(SEXP pointer) { return gpustats::r::new_device_vector(pointer); }

// Runs a short array op on vectors of doubles, and does not wait for it. One of x and y may be in
// host memory. `shapes` has the rows and columns of the result, of x and of y, which are 0 for a
// scalar. `limits` has the budget, the most bytes that all device vectors may take, and the number
// of threads. Returns a device vector, or with `fetch` an ordinary one. If the op cannot be done
// so, has a status or fails, it returns NULL.
// [[Rcpp::export(rng = false)]]
SEXP direct_op_cpp(const char* routine, const char* variant, SEXP x, SEXP y, SEXP shapes,
                   bool fetch, int gpu, SEXP limits) {
  using namespace gpustats;
  const int* shape = r::values_of<std::int32_t>(shapes, 6);
  const double* limit = r::values_of<double>(limits, 3);
  const std::int64_t size = std::int64_t{shape[0]} * shape[1];
  std::int32_t status = 1;
  ArrayOpJob job{routine, variant, {}, {&status, 1}, DType::float64, 1};
  r::HostOperand on_host;
  if (!r::cuda_library() || size <= 0 || !r::set_operand(job, 1, x, shape + 2, gpu, on_host) ||
      !r::set_operand(job, 2, y, shape + 4, gpu, on_host) ||
      static_cast<double>(r::cuda_library()->usage().array_bytes) > limit[1]) {
    return R_NilValue;
  }
  Rcpp::NumericVector fetched(fetch ? size : 0);
  job.host_copy = {fetched.begin(), fetched.size()};
  r::Owner owner(new r::Allocation{{}, gpu});
  r::guarded(R_NilValue, [&] {
    r::NoProgress progress;
    CallContext call{{r::budget_of(limit[0]), gpu, static_cast<int>(limit[2])}, progress};
    const Device device(&r::cuda_library().value());
    try {
      const DeviceBuffer uploaded = r::upload(on_host, device, call);
      owner->buffer = DeviceBuffer(device, DType::float64, size, Lifetime::persistent, call);
      job.arrays[0] = {owner->buffer.data<double>(), shape[0], shape[1]};
      device.run(job, call);
    } catch (const Error&) {
      status = 1;
    }
  });
  if (status == 0 && !fetch) return r::new_device_vector(owner);
  owner.release();
  return status == 0 ? SEXP(fetched) : R_NilValue;
}

// max(abs(x)) of an ordinary vector or matrix.
// [[Rcpp::export(rng = false)]]
double max_abs_cpp(SEXP x, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView values = r::view_of(x, Rf_xlength(x), 1);
  double largest = 0;
  r::on_host(ctx, [&](const CallContext& call) { largest = max_abs(values, call); });
  return largest;
}

// list(pointer, gpu) for a vector from device_vector_cpp(), and NULL for any other.
// [[Rcpp::export(rng = false)]]
SEXP device_location_cpp(SEXP vector) {
  using namespace gpustats;
  if (!r::cuda_library() || R_altrep_inherits(vector, r::vector_class()) == FALSE)
    return R_NilValue;
  SEXP pointer = R_altrep_data1(vector);
  return Rcpp::List::create(Rcpp::Named("pointer") = pointer,
                            Rcpp::Named("gpu") = r::allocation_of(pointer).gpu);
}
