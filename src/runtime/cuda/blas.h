#pragma once

#include <cublas_v2.h>

#include <memory>

#include "base/matrix_view.h"
#include "platform/shared_library.h"

namespace gpustats::cuda {

// A cuBLAS handle, with the routines that we use, on views of device memory. Each queues its work
// on the handle's stream. Get it from DeviceContext::library().
class Blas {
 public:
  static constexpr const char* kName = "cuBLAS";
  static std::unique_ptr<Blas> start(cudaStream_t stream) { return std::make_unique<Blas>(stream); }

  explicit Blas(cudaStream_t stream);

  // result = left %*% t(right), plus what it held if `accumulate`. The result is contiguous, stored
  // by column, and has the element type of `left` and `right`.
  void multiply(const MatrixView& left, const MatrixView& right, bool accumulate,
                void* result) const;
  // to += weight * left %*% t(right), in doubles.
  void add_product(double weight, const MatrixView& left, const MatrixView& right,
                   const MatrixView& to) const;
  // Adds crossprod(x) to the lower triangle of a contiguous square matrix, in doubles.
  void add_crossproduct(const MatrixView& x, double* to) const;
  // y = solve(R, y), in doubles, where R is the leading upper triangle as it is stored. A view by
  // row stands for t(R).
  void backsolve(const MatrixView& triangle, const MatrixView& y) const;

 private:
  SharedLibrary library_;
  decltype(cublasDgemm_v2)* dgemm_;
  decltype(cublasSgemm_v2)* sgemm_;
  decltype(cublasDsyrk_v2)* dsyrk_;
  decltype(cublasDtrsm_v2)* dtrsm_;
  std::unique_ptr<cublasContext, decltype(cublasDestroy_v2)*> handle_;
};

}  // namespace gpustats::cuda
