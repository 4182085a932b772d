#pragma once

#include <optional>

#include "core/backend.h"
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

 private:
  std::optional<Session> session_;
};

}  // namespace gpustats::cuda
