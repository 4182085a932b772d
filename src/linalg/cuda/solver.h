#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>

namespace gpustats::cuda {

class OpContext;

// cuSOLVER's factorisations, each in place on the job's first array and in LAPACK's layout.
//
//   variant              arrays          status
//   qr                   x, tau
//   lu                   x, pivots       the first column with a pivot of 0
//   lu_solve, lu_solve'  y, x, pivots
//   cholesky             x               the order of the first minor that is not positive
//   eigen, eigenvalues   x, values       not 0 if it did not converge
//   polar_svd            x, d, u, v      not 0 if it failed, or cuSOLVER had to perturb x
//   svd                  x, d, u, v'     not 0 if it did not converge
//
// `x` must be square, except for qr.
class Solver {
 public:
  static constexpr const char* kName = "cuSOLVER";
  // Loads cuSOLVER. Throws if it is absent now, or was absent when this library was built.
  static std::unique_ptr<Solver> start(cudaStream_t stream);

  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  virtual std::int32_t run(OpContext& op) const = 0;
};

}  // namespace gpustats::cuda
