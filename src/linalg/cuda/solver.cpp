#include "linalg/cuda/solver.h"

#include "runtime/cuda/libraries.h"

#ifdef GPUSTATS_CUSOLVER

#include <cusolverDn.h>

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "linalg/cuda/op_context.h"

#define GPUSTATS_FIND(name) library_.function<decltype(name)>(#name)

namespace gpustats::cuda {
namespace {

void check_solver(cusolverStatus_t status, const char* action) {
  check_library("cuSOLVER", status, status == CUSOLVER_STATUS_ALLOC_FAILED, action);
}

// One call of a cuSOLVER routine: the job's first `count` arrays in the job's arithmetic, the
// workspace, and LAPACK's `info`.
class Staging {
 public:
  Staging(OpContext& op, int count) : op_(op), info_(op.cleared_status_flag()) {
    for (int i = 0; i < count; ++i) staged_.push_back(op.stage(op.job.arrays[i]));
  }

  [[nodiscard]] void* operator[](int i) const { return const_cast<void*>(staged_[i].data); }
  [[nodiscard]] std::int32_t* info() const { return info_; }

  // Asks `size` how much workspace the arguments need, and calls `routine` with them and that
  // workspace.
  template <class Size, class Routine, class... Argument>
  void run_with_workspace(Size size, Routine routine, Argument... arguments) {
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    const cusolverStatus_t planned = size(arguments..., &device_bytes, &host_bytes);
    // The arguments are valid, but cuSOLVER 12 returns this for eigenproblems from an order of
    // about 25,000.
    if (planned == CUSOLVER_STATUS_INVALID_VALUE) {
      throw Error(Failure::unsupported,
                  "The matrix is too large for this version of cuSOLVER. Use `device = \"cpu\"`, "
                  "or reinstall gpustats with a newer CUDA toolkit.");
    }
    check_solver(planned, "plan a factorisation");
    auto* device = op_.scratch<char>(static_cast<std::int64_t>(device_bytes));
    host_.resize(host_bytes);
    check_solver(routine(arguments..., device, device_bytes, host_.data(), host_bytes, info_),
                 "factorise on the GPU");
  }

  // Writes the arrays back, and returns `info`.
  [[nodiscard]] std::int32_t finish() const {
    for (std::size_t i = 0; i < staged_.size(); ++i) op_.unstage(staged_[i], op_.job.arrays[i]);
    return op_.read(info_);
  }

 private:
  OpContext& op_;
  std::int32_t* info_;
  std::vector<MatrixView> staged_;
  std::vector<char> host_;
};

class Cusolver final : public Solver {
 public:
  explicit Cusolver(cudaStream_t stream)
      : library_(open_cusolver()),
        handle_(nullptr, GPUSTATS_FIND(cusolverDnDestroy)),
        params_(nullptr, GPUSTATS_FIND(cusolverDnDestroyParams)) {
    cusolverDnHandle_t handle = nullptr;
    check_solver(GPUSTATS_FIND(cusolverDnCreate)(&handle), "start cuSOLVER");
    handle_.reset(handle);
    check_solver(GPUSTATS_FIND(cusolverDnSetStream)(handle, stream), "start cuSOLVER");
    cusolverDnParams_t params = nullptr;
    check_solver(GPUSTATS_FIND(cusolverDnCreateParams)(&params), "start cuSOLVER");
    params_.reset(params);
  }

  std::int32_t run(OpContext& op) const override {
    const std::string_view variant = op.job.variant;
    if (variant == "qr") return qr(op);
    if (variant == "lu") return lu(op);
    if (variant == "lu_solve") return lu_solve(op, CUBLAS_OP_N);
    if (variant == "lu_solve'") return lu_solve(op, CUBLAS_OP_T);
    if (variant == "cholesky") return cholesky(op);
    if (variant == "eigen") return eigen(op, CUSOLVER_EIG_MODE_VECTOR);
    if (variant == "eigenvalues") return eigen(op, CUSOLVER_EIG_MODE_NOVECTOR);
    return variant == "polar_svd" ? polar_svd(op) : svd(op);
  }

 private:
  static cudaDataType type_of(const OpContext& op) {
    return op.job.arithmetic == DType::float32 ? CUDA_R_32F : CUDA_R_64F;
  }

  // Pivots are 64-bit integers, stored in an array of as many doubles.
  static std::int64_t* as_pivots(const Array& array) {
    return reinterpret_cast<std::int64_t*>(array.values);
  }

  std::int32_t qr(OpContext& op) const {
    const Array& x = op.job.arrays[0];
    const cudaDataType type = type_of(op);
    Staging arrays(op, 2);
    arrays.run_with_workspace(GPUSTATS_FIND(cusolverDnXgeqrf_bufferSize),
                              GPUSTATS_FIND(cusolverDnXgeqrf), handle_.get(), params_.get(), x.rows,
                              x.columns, type, arrays[0], x.rows, type, arrays[1], type);
    return arrays.finish();
  }

  std::int32_t lu(OpContext& op) const {
    const std::int64_t n = op.job.arrays[0].rows;
    const cudaDataType type = type_of(op);
    Staging arrays(op, 1);
    // getrf takes the pivots amid its other arguments, and its workspace query does not take them.
    const auto routine = [&](auto handle, auto params, auto rows, auto columns, auto x_type, auto x,
                             auto stride, auto... rest) {
      return GPUSTATS_FIND(cusolverDnXgetrf)(handle, params, rows, columns, x_type, x, stride,
                                             as_pivots(op.job.arrays[1]), rest...);
    };
    arrays.run_with_workspace(GPUSTATS_FIND(cusolverDnXgetrf_bufferSize), routine, handle_.get(),
                              params_.get(), n, n, type, arrays[0], n, type);
    return arrays.finish();
  }

  std::int32_t lu_solve(OpContext& op, cublasOperation_t operation) const {
    const Array& y = op.job.arrays[0];
    const cudaDataType type = type_of(op);
    const Staging arrays(op, 2);
    const MatrixView all = on_device(y.view(), arrays[0], op.job.arithmetic);
    op.solve_in_chunks(all, [&](const MatrixView& chunk) {
      check_solver(GPUSTATS_FIND(cusolverDnXgetrs)(
                       handle_.get(), params_.get(), operation, y.rows, chunk.columns, type,
                       arrays[1], y.rows, as_pivots(op.job.arrays[2]), type,
                       const_cast<void*>(chunk.data), y.rows, arrays.info()),
                   "solve on the GPU");
    });
    return arrays.finish();
  }

  std::int32_t cholesky(OpContext& op) const {
    const std::int64_t n = op.job.arrays[0].rows;
    const cudaDataType type = type_of(op);
    Staging arrays(op, 1);
    arrays.run_with_workspace(GPUSTATS_FIND(cusolverDnXpotrf_bufferSize),
                              GPUSTATS_FIND(cusolverDnXpotrf), handle_.get(), params_.get(),
                              CUBLAS_FILL_MODE_UPPER, n, type, arrays[0], n, type);
    return arrays.finish();
  }

  std::int32_t eigen(OpContext& op, cusolverEigMode_t mode) const {
    const std::int64_t n = op.job.arrays[0].rows;
    const cudaDataType type = type_of(op);
    Staging arrays(op, 2);
    arrays.run_with_workspace(GPUSTATS_FIND(cusolverDnXsyevd_bufferSize),
                              GPUSTATS_FIND(cusolverDnXsyevd), handle_.get(), params_.get(), mode,
                              CUBLAS_FILL_MODE_LOWER, n, type, arrays[0], n, type, arrays[1], type);
    return arrays.finish();
  }

  std::int32_t polar_svd(OpContext& op) const {
    const std::int64_t n = op.job.arrays[0].rows;
    const cudaDataType type = type_of(op);
    Staging arrays(op, 4);
    double perturbation = 0;
    const auto routine = [&](auto... arguments) {
      return GPUSTATS_FIND(cusolverDnXgesvdp)(arguments..., &perturbation);
    };
    arrays.run_with_workspace(GPUSTATS_FIND(cusolverDnXgesvdp_bufferSize), routine, handle_.get(),
                              params_.get(), CUSOLVER_EIG_MODE_VECTOR, 1, n, n, type, arrays[0], n,
                              type, arrays[1], type, arrays[2], n, type, arrays[3], n, type);
    return arrays.finish() != 0 || perturbation != 0 ? 1 : 0;
  }

  std::int32_t svd(OpContext& op) const {
    constexpr signed char kAllVectors = 'A';
    const std::int64_t n = op.job.arrays[0].rows;
    const cudaDataType type = type_of(op);
    Staging arrays(op, 4);
    arrays.run_with_workspace(GPUSTATS_FIND(cusolverDnXgesvd_bufferSize),
                              GPUSTATS_FIND(cusolverDnXgesvd), handle_.get(), params_.get(),
                              kAllVectors, kAllVectors, n, n, type, arrays[0], n, type, arrays[1],
                              type, arrays[2], n, type, arrays[3], n, type);
    return arrays.finish();
  }

  SharedLibrary library_;
  std::unique_ptr<cusolverDnContext, decltype(cusolverDnDestroy)*> handle_;
  std::unique_ptr<cusolverDnParams, decltype(cusolverDnDestroyParams)*> params_;
};

}  // namespace

std::unique_ptr<Solver> Solver::start(cudaStream_t stream) {
  return std::make_unique<Cusolver>(stream);
}

}  // namespace gpustats::cuda

#else

std::unique_ptr<gpustats::cuda::Solver> gpustats::cuda::Solver::start(cudaStream_t /*stream*/) {
  open_cusolver();  // Throws, with the reason why cuSOLVER is not available.
  return nullptr;
}

#endif
