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
  Session& open(int device);
  [[nodiscard]] DeviceUsage usage() const;
  // Arrays stay.
  void release();

  Report distances(const DistanceJob& job, Sink& sink, const Call& call) override;
  Report product(const Pairing& job, Sink& sink, const Call& call) override;
  Report neighbours(const NeighbourJob& job, Sink& sink, const Call& call) override;
  Report linkage(const LinkageJob& job, Sink& sink, const Call& call) override;
  Report associations(const AssociationJob& job, Sink& sink, const Call& call) override;
  Report strong_cells(const StrongJob& job, Sink& sink, const Call& call) override;
  Operand hold(const Operand& operand, Element arithmetic, const Call& call) override;
  void let_go() noexcept override;

  // As in CudaLibrary.
  double* allocate(std::int64_t size, const Call& call);
  void free(const double* values) noexcept { arrays_.free(values); }
  Report upload(const Operand& from, double* to, const Call& call);
  Report download(const Array& from, Sink& sink, const Call& call);
  std::int32_t perform(const Step& step, const Call& call);

 private:
  Arrays arrays_;
  std::optional<Session> session_;
  std::optional<Reservation> held_;
};

}  // namespace gpustats::cuda
