#pragma once

#include <atomic>

#include "runtime/call.h"

namespace gpustats {

// A backend for the metrics "correlation" and "spearman" on rows that have gaps. Each distance is
// 1 - r over the columns in which both rows are present, and another backend's associations() finds
// r. The operands are on the host, are not prepared, and have at least two columns.
class PairwiseDistances final : public Backend {
 public:
  explicit PairwiseDistances(Backend& inner) : inner_(inner) {}

  // Whether a row has been constant in the columns of a pair, whose distance is then NA.
  [[nodiscard]] bool no_deviation() const { return no_deviation_; }

  RunStats distances(const DistanceJob& job, Sink& sink, const CallContext& call) override;
  RunStats neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) override;
  RunStats linkage(const HclustJob& job, Sink& sink, const CallContext& call) override;

  RunStats product(const PairwiseProblem& job, Sink& sink, const CallContext& call) override {
    return inner_.product(job, sink, call);
  }
  RunStats associations(const AssociationJob& job, Sink& sink, const CallContext& call) override {
    return inner_.associations(job, sink, call);
  }
  RunStats cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) override {
    return inner_.cor_pairs(job, sink, call);
  }
  MatrixView hold(const MatrixView& operand, DType /*arithmetic*/,
                  const CallContext& /*call*/) override {
    return operand;
  }
  void let_go() noexcept override {}

 private:
  // Of a dense job, or of a symmetric one, whose distances are packed.
  RunStats one_less(const AssociationJob& job, Sink& sink, const CallContext& call);

  Backend& inner_;
  std::atomic<bool> no_deviation_{false};
};

}  // namespace gpustats
