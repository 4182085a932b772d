#pragma once

#include <string>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda_abi.h"

namespace gpustats {

// The CUDA backend as the package sees it: a Backend that forwards over the C edge.
class CudaLibrary final : public Backend {
 public:
  // `toolkit_folders` hold the toolkit's shared libraries.
  CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders);

  // Loads cuBLAS, and returns its files, one to a line.
  [[nodiscard]] std::string load_toolkit() const;
  // Loads cuSOLVER, and returns its file.
  [[nodiscard]] std::string load_solver() const;
  // Creates the device's context, and throws the reason if our kernels cannot run there.
  void open_device(int device) const;
  [[nodiscard]] DeviceUsage usage() const;
  // Frees the memory and threads that are kept between calls.
  void release() const;

  RunStats distances(const DistanceJob& job, Sink& sink, const CallContext& call) override;
  RunStats product(const PairwiseProblem& job, Sink& sink, const CallContext& call) override;
  RunStats neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) override;
  RunStats linkage(const HclustJob& job, Sink& sink, const CallContext& call) override;
  RunStats associations(const AssociationJob& job, Sink& sink, const CallContext& call) override;
  RunStats cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) override;
  MatrixView hold(const MatrixView& operand, DType arithmetic, const CallContext& call) override;
  void let_go() noexcept override;

  // Memory for an Array, which lasts until it is freed, whatever else is released.
  [[nodiscard]] double* allocate(std::int64_t size, const CallContext& call) const;
  void free(const double* values) const noexcept;
  RunStats upload(const MatrixView& from, double* to, const CallContext& call) const;
  RunStats download(const Array& from, Sink& sink, const CallContext& call) const;
  // Returns the routine's answer.
  [[nodiscard]] std::int32_t run_array_op(const ArrayOpJob& job, const CallContext& call) const;

 private:
  const AbiTable* table_;
};

}  // namespace gpustats
