#pragma once

#include <optional>

#include "linalg/array_op.h"
#include "runtime/call.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_arrays.h"
#include "runtime/cuda/device_context.h"

namespace gpustats::cuda {

class CudaBackend final : public Backend {
 public:
  // The session on a device. Only the latest device's is kept.
  DeviceContext& open(int device);
  [[nodiscard]] DeviceUsage usage() const;
  // Arrays stay.
  void release();

  RunStats distances(const DistanceJob& job, Sink& sink, const CallContext& call) override;
  RunStats product(const PairwiseProblem& job, Sink& sink, const CallContext& call) override;
  RunStats neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) override;
  RunStats linkage(const HclustJob& job, Sink& sink, const CallContext& call) override;
  RunStats associations(const AssociationJob& job, Sink& sink, const CallContext& call) override;
  RunStats cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) override;
  MatrixView hold(const MatrixView& operand, DType arithmetic, const CallContext& call) override;
  void let_go() noexcept override;

  // As in CudaLibrary.
  double* allocate(std::int64_t size, const CallContext& call);
  void free(const double* values) noexcept { arrays_.free(values); }
  RunStats upload(const MatrixView& from, double* to, const CallContext& call);
  RunStats download(const Array& from, Sink& sink, const CallContext& call);
  std::int32_t run_array_op(const ArrayOpJob& job, const CallContext& call);

 private:
  DeviceArrays arrays_;
  std::optional<DeviceContext> context_;
  std::optional<DeviceArena> held_;
};

}  // namespace gpustats::cuda
