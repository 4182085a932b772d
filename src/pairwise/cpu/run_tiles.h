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

  RunStats distances(const DistanceJob& job, Sink& sink, const CallContext& call) override;
  RunStats product(const PairwiseProblem& job, Sink& sink, const CallContext& call) override;
  RunStats neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) override;
  RunStats linkage(const HclustJob& job, Sink& sink, const CallContext& call) override;
  RunStats associations(const AssociationJob& job, Sink& sink, const CallContext& call) override;
  RunStats cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) override;
  MatrixView hold(const MatrixView& operand, DType /*arithmetic*/,
                  const CallContext& /*call*/) override {
    return operand;
  }
  void let_go() noexcept override {}

 private:
  const Kernels* kernels_;
};

}  // namespace gpustats::cpu
