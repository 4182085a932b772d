#pragma once

#include <optional>

#include "core/backend.h"
#include "cuda/reservation.h"
#include "cuda/session.h"

namespace gpustats::cuda {

class CudaBackend final : public Backend {
 public:
  // The session on a device. Only the latest device's is kept.
  Session& open(int device);
  [[nodiscard]] DeviceUsage usage() const { return session_ ? session_->usage() : DeviceUsage{}; }
  void release();

  Report distances(const DistanceJob& job, Sink& sink, const Call& call) override;
  Report product(const Pairing& job, Sink& sink, const Call& call) override;
  Report neighbours(const NeighbourJob& job, Sink& sink, const Call& call) override;
  Report linkage(const LinkageJob& job, Sink& sink, const Call& call) override;
  Report associations(const AssociationJob& job, Sink& sink, const Call& call) override;
  Report strong_cells(const StrongJob& job, Sink& sink, const Call& call) override;
  Operand hold(const Operand& operand, Element arithmetic, const Call& call) override;
  void let_go() noexcept override;

 private:
  std::optional<Session> session_;
  std::optional<Reservation> held_;
};

}  // namespace gpustats::cuda
