#pragma once

#include <cublas_v2.h>

#include <memory>

#include "base/matrix_view.h"
#include "platform/shared_library.h"

namespace gpustats::cuda {

class Blas {
 public:
  static constexpr const char* kName = "cuBLAS";
  static std::unique_ptr<Blas> start(cudaStream_t stream) { return std::make_unique<Blas>(stream); }

  explicit Blas(cudaStream_t stream);

  // result = left %*% t(right), plus what it held if `accumulate`. The result has no gaps, and
  // the operands' element type.
  void multiply(const MatrixView& left, const MatrixView& right, bool accumulate,
                void* result) const;
  // from -= left %*% t(right), in doubles.
  void subtract_product(const MatrixView& left, const MatrixView& right,
                        const MatrixView& from) const;
  // y = solve(R, y), in doubles, where R is the leading upper triangle as it is stored. A view by
  // row stands for t(R).
  void backsolve(const MatrixView& triangle, const MatrixView& y) const;

 private:
  SharedLibrary library_;
  decltype(cublasDgemm_v2)* dgemm_;
  decltype(cublasSgemm_v2)* sgemm_;
  decltype(cublasDtrsm_v2)* dtrsm_;
  std::unique_ptr<cublasContext, decltype(cublasDestroy_v2)*> handle_;
};

}  // namespace gpustats::cuda
