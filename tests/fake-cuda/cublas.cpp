// cuBLAS's products and triangular solves, as plain loops.
//   FAKE_CUDA_BIAS  is added to every element, to stand for a faulty card
//   FAKE_CUDA_BLAS_STATUS  what cublasCreate() returns
//   FAKE_CUDA_BLAS_VERSION  what cublasGetVersion() gives
//   FAKE_CUDA_MATH_MODE  the math mode in which alone products are right
// With NVIDIA_TF32_OVERRIDE=1, products are coarse unless the math mode is pedantic.

#include <cstdint>
#include <string>
#include <vector>

#include "base/portability.h"
#include "settings.h"

namespace {

constexpr int kPedanticMath = 2;
int math_mode = 0;

// It reads only multiply()'s own copies, so the sanitizers may skip it. They would take minutes.
template <class Real>
__attribute__((no_sanitize("address", "undefined"))) void add_multiple(Real* sums,
                                                                       const Real* values,
                                                                       int count, Real factor) {
  for (int i = 0; i < count; ++i) sums[i] += values[i] * factor;
}

template <class Real>
int multiply(int transpose_a, int transpose_b, int rows, int columns, int inner, Real sign,
             const Real* a, std::int64_t a_stride, const Real* b, std::int64_t b_stride, Real keep,
             Real* c, std::int64_t c_stride) {
  const bool is_coarse =
      (setting("NVIDIA_TF32_OVERRIDE", "") == "1" && math_mode != kPedanticMath) ||
      math_mode != std::stoi(setting("FAKE_CUDA_MATH_MODE", std::to_string(math_mode).c_str()));
  const auto bias =
      static_cast<Real>(std::stod(setting("FAKE_CUDA_BIAS", is_coarse ? "0.1" : "0")));
  std::vector<Real> packed(static_cast<std::size_t>(rows) * inner);
  for (std::int64_t k = 0; k < inner; ++k) {
    for (int i = 0; i < rows; ++i) {
      packed[k * rows + i] = a[transpose_a != 0 ? i * a_stride + k : k * a_stride + i];
    }
  }
  std::vector<Real> sums;
  for (int j = 0; j < columns; ++j) {
    sums.assign(rows, 0);
    for (std::int64_t k = 0; k < inner; ++k) {
      add_multiple(sums.data(), packed.data() + k * rows, rows,
                   b[transpose_b != 0 ? k * b_stride + j : j * b_stride + k]);
    }
    for (int i = 0; i < rows; ++i) {
      c[j * c_stride + i] = sign * sums[i] + (keep == 0 ? bias : c[j * c_stride + i]);
    }
  }
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cublasLtCreate();

GPUSTATS_EXPORT int cublasCreate_v2(void** /*handle*/) {
  return cublasLtCreate() + std::stoi(setting("FAKE_CUDA_BLAS_STATUS", "0"));
}
GPUSTATS_EXPORT int cublasDestroy_v2(void* /*handle*/) { return 0; }
GPUSTATS_EXPORT int cublasSetStream_v2(void* /*handle*/, void* /*stream*/) { return 0; }
GPUSTATS_EXPORT int cublasGetVersion_v2(void* /*handle*/, int* version) {
  *version = std::stoi(setting("FAKE_CUDA_BLAS_VERSION", "130100"));
  return 0;
}
GPUSTATS_EXPORT int cublasSetEmulationStrategy(void* /*handle*/, int /*strategy*/) { return 0; }
GPUSTATS_EXPORT int cublasSetMathMode(void* /*handle*/, int mode) {
  math_mode = mode;
  return 0;
}

GPUSTATS_EXPORT int cublasDgemm_v2(void* /*handle*/, int ta, int tb, int m, int n, int k,
                                   const double* sign, const double* a, int lda, const double* b,
                                   int ldb, const double* keep, double* c, int ldc) {
  return multiply(ta, tb, m, n, k, *sign, a, lda, b, ldb, *keep, c, ldc);
}

GPUSTATS_EXPORT int cublasSgemm_v2(void* /*handle*/, int ta, int tb, int m, int n, int k,
                                   const float* sign, const float* a, int lda, const float* b,
                                   int ldb, const float* keep, float* c, int ldc) {
  return multiply(ta, tb, m, n, k, *sign, a, lda, b, ldb, *keep, c, ldc);
}

// It writes both triangles.
GPUSTATS_EXPORT int cublasDsyrk_v2(void* /*handle*/, int /*lower*/, int transpose, int n, int k,
                                   const double* sign, const double* a, int lda, const double* keep,
                                   double* c, int ldc) {
  return multiply(transpose, 1 - transpose, n, n, k, *sign, a, lda, a, lda, *keep, c, ldc);
}

// From the left, with an upper triangle.
GPUSTATS_EXPORT int cublasDtrsm_v2(void* /*handle*/, int /*side*/, int /*upper*/, int transpose,
                                   int /*unit*/, int m, int n, const double* /*one*/,
                                   const double* a, int lda, double* b, int ldb) {
  for (std::int64_t j = 0; j < n; ++j) {
    double* y = b + j * ldb;
    for (std::int64_t done = 0; done < m; ++done) {
      const std::int64_t i = transpose != 0 ? done : m - 1 - done;
      for (std::int64_t k = transpose != 0 ? 0 : i + 1; k < (transpose != 0 ? i : m); ++k) {
        y[i] -= a[transpose != 0 ? i * lda + k : k * lda + i] * y[k];
      }
      y[i] /= a[i * lda + i];
    }
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
