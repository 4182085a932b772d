// cuBLAS's products, as plain loops.
//   STAND_IN_BIAS  is added to every cell, to stand for a faulty card

#include <cstdint>
#include <string>

#include "core/portability.h"
#include "settings.h"

namespace {

template <class Real>
int multiply(int transpose_a, int transpose_b, int rows, int columns, int depth, const Real* a,
             std::int64_t a_stride, const Real* b, std::int64_t b_stride, Real keep, Real* c,
             std::int64_t c_stride) {
  const auto bias = static_cast<Real>(std::stod(setting("STAND_IN_BIAS", "0")));
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) {
      Real sum = 0;
      for (int k = 0; k < depth; ++k) {
        sum += a[transpose_a != 0 ? i * a_stride + k : k * a_stride + i] *
               b[transpose_b != 0 ? k * b_stride + j : j * b_stride + k];
      }
      c[j * c_stride + i] = sum + (keep == 0 ? bias : c[j * c_stride + i]);
    }
  }
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cublasLtCreate();

GPUSTATS_EXPORT int cublasCreate_v2(void** /*handle*/) { return cublasLtCreate(); }
GPUSTATS_EXPORT int cublasDestroy_v2(void* /*handle*/) { return 0; }
GPUSTATS_EXPORT int cublasSetStream_v2(void* /*handle*/, void* /*stream*/) { return 0; }

GPUSTATS_EXPORT int cublasDgemm_v2(void* /*handle*/, int ta, int tb, int m, int n, int k,
                                   const double* /*one*/, const double* a, int lda, const double* b,
                                   int ldb, const double* keep, double* c, int ldc) {
  return multiply(ta, tb, m, n, k, a, lda, b, ldb, *keep, c, ldc);
}

GPUSTATS_EXPORT int cublasSgemm_v2(void* /*handle*/, int ta, int tb, int m, int n, int k,
                                   const float* /*one*/, const float* a, int lda, const float* b,
                                   int ldb, const float* keep, float* c, int ldc) {
  return multiply(ta, tb, m, n, k, a, lda, b, ldb, *keep, c, ldc);
}
// NOLINTEND(readability-identifier-naming)
