#include "runtime/cuda/blas.h"

#include <cstdlib>
#include <string_view>

#include "runtime/cuda/check.h"
#include "runtime/cuda/libraries.h"

namespace gpustats::cuda {
namespace {

void check_blas(cublasStatus_t status, const char* action) {
  check_library("cuBLAS", status, status == CUBLAS_STATUS_ALLOC_FAILED, action);
}

std::string_view variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only R's thread sets a variable
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// These variables let cuBLAS round more than our error bounds allow, unless its math mode is
// pedantic. That mode costs a product of doubles a sixth of its speed on an H100, so it is set only
// if one of them is.
bool environment_changes_arithmetic() {
  for (const char* name : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                           "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (!variable(name).empty() && variable(name).front() != '0') return true;
  }
  return false;
}

// From this version cuBLAS can emulate doubles on integer tensor cores. By default it takes as many
// bits as a double's accuracy needs, and emulates only where that is faster. The two constants are
// CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH and CUBLAS_EMULATION_STRATEGY_EAGER, which older headers
// lack.
constexpr int kMinEmulatingVersion = 130100;
constexpr int kEmulatedDoublesMath = 8;
constexpr int kEagerStrategy = 2;

bool has_slow_doubles() {
  int device = 0;
  int ratio = 0;
  check(cudaGetDevice(&device), "query the GPU");
  check(cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, device),
        "query the GPU");
  return ratio > 4;
}

// GPUSTATS_EMULATE_DOUBLES may be "always", to test the accuracy on any card, or "never".
void allow_emulation(const SharedLibrary& library, cublasHandle_t handle) {
  const std::string_view wanted = variable("GPUSTATS_EMULATE_DOUBLES");
  // With either of cuBLAS's own variables, an emulated product could be less accurate.
  if (wanted == "never" || !variable("CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT").empty() ||
      !variable("CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK").empty() ||
      (wanted != "always" && !has_slow_doubles())) {
    return;
  }
  int version = 0;
  check_blas(
      library.function<decltype(cublasGetVersion_v2)>("cublasGetVersion_v2")(handle, &version),
      "start cuBLAS");
  if (version < kMinEmulatingVersion) return;
  using Setter = cublasStatus_t(cublasHandle_t, int);
  check_blas(library.function<Setter>("cublasSetMathMode")(handle, kEmulatedDoublesMath),
             "start cuBLAS");
  if (wanted == "always") {
    check_blas(library.function<Setter>("cublasSetEmulationStrategy")(handle, kEagerStrategy),
               "start cuBLAS");
  }
}

cublasOperation_t transpose_flag(const MatrixView& x) {
  return x.by_row() ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// c = alpha * a b + beta * c.
template <class Real, class Gemm>
void call_gemm(Gemm gemm, cublasHandle_t handle, const MatrixView& a, const MatrixView& b,
               Real alpha, Real beta, const void* c, std::int64_t c_stride) {
  check_blas(gemm(handle, transpose_flag(a), transpose_flag(b), static_cast<int>(a.rows),
                  static_cast<int>(b.columns), static_cast<int>(a.columns), &alpha,
                  static_cast<const Real*>(a.data), static_cast<int>(a.stride),
                  static_cast<const Real*>(b.data), static_cast<int>(b.stride), &beta,
                  static_cast<Real*>(const_cast<void*>(c)), static_cast<int>(c_stride)),
             "multiply on the GPU");
}

}  // namespace

Blas::Blas(cudaStream_t stream)
    : library_(open_cublas()),
      dgemm_(library_.function<decltype(cublasDgemm_v2)>("cublasDgemm_v2")),
      sgemm_(library_.function<decltype(cublasSgemm_v2)>("cublasSgemm_v2")),
      dsyrk_(library_.function<decltype(cublasDsyrk_v2)>("cublasDsyrk_v2")),
      dtrsm_(library_.function<decltype(cublasDtrsm_v2)>("cublasDtrsm_v2")),
      handle_(nullptr, library_.function<decltype(cublasDestroy_v2)>("cublasDestroy_v2")) {
  auto* create = library_.function<decltype(cublasCreate_v2)>("cublasCreate_v2");
  auto* set_stream = library_.function<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
  cublasHandle_t handle = nullptr;
  check_blas(create(&handle), "start cuBLAS");
  handle_.reset(handle);
  check_blas(set_stream(handle, stream), "start cuBLAS");
  if (environment_changes_arithmetic()) {
    auto* set_mode = library_.function<decltype(cublasSetMathMode)>("cublasSetMathMode");
    check_blas(set_mode(handle, CUBLAS_PEDANTIC_MATH), "start cuBLAS");
  } else {
    allow_emulation(library_, handle);
  }
}

void Blas::multiply(const MatrixView& left, const MatrixView& right, bool accumulate,
                    void* result) const {
  const MatrixView b = right.transposed();
  if (left.dtype == DType::float32) {
    call_gemm<float>(sgemm_, handle_.get(), left, b, 1, accumulate ? 1 : 0, result, left.rows);
  } else {
    call_gemm<double>(dgemm_, handle_.get(), left, b, 1, accumulate ? 1 : 0, result, left.rows);
  }
}

void Blas::add_product(double weight, const MatrixView& left, const MatrixView& right,
                       const MatrixView& to) const {
  call_gemm<double>(dgemm_, handle_.get(), left, right.transposed(), weight, 1, to.data, to.stride);
}

void Blas::add_crossproduct(const MatrixView& x, double* to) const {
  const double one = 1;
  const auto order = static_cast<int>(x.columns);
  check_blas(dsyrk_(handle_.get(), CUBLAS_FILL_MODE_LOWER, transpose_flag(x.transposed()), order,
                    static_cast<int>(x.rows), &one, static_cast<const double*>(x.data),
                    static_cast<int>(x.stride), &one, to, order),
             "multiply on the GPU");
}

void Blas::backsolve(const MatrixView& triangle, const MatrixView& y) const {
  const double one = 1;
  check_blas(
      dtrsm_(handle_.get(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, transpose_flag(triangle),
             CUBLAS_DIAG_NON_UNIT, static_cast<int>(y.rows), static_cast<int>(y.columns), &one,
             static_cast<const double*>(triangle.data), static_cast<int>(triangle.stride),
             static_cast<double*>(const_cast<void*>(y.data)), static_cast<int>(y.stride)),
      "solve on the GPU");
}

}  // namespace gpustats::cuda
