#pragma once

#include <string>
#include <vector>

#include "runtime/call.h"

namespace gpustats::cpu {

struct Kernels;

// The instruction sets that have kernels and that this processor runs, the fastest first.
std::vector<std::string> instruction_sets();

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const std::string& instruction_set);

  Report distances(const DistanceJob& job, Sink& sink, const Call& call) override;
  Report product(const Pairing& job, Sink& sink, const Call& call) override;
  Report neighbours(const NeighbourJob& job, Sink& sink, const Call& call) override;
  Report linkage(const LinkageJob& job, Sink& sink, const Call& call) override;
  Report associations(const AssociationJob& job, Sink& sink, const Call& call) override;
  Report strong_cells(const StrongJob& job, Sink& sink, const Call& call) override;
  Operand hold(const Operand& operand, Element /*arithmetic*/, const Call& /*call*/) override {
    return operand;
  }
  void let_go() noexcept override {}

 private:
  const Kernels* kernels_;
};

}  // namespace gpustats::cpu
