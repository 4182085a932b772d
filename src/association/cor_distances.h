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

  Report distances(const DistanceJob& job, Sink& sink, const Call& call) override;
  Report neighbours(const NeighbourJob& job, Sink& sink, const Call& call) override;
  Report linkage(const LinkageJob& job, Sink& sink, const Call& call) override;

  Report product(const Pairing& job, Sink& sink, const Call& call) override {
    return inner_.product(job, sink, call);
  }
  Report associations(const AssociationJob& job, Sink& sink, const Call& call) override {
    return inner_.associations(job, sink, call);
  }
  Report strong_cells(const StrongJob& job, Sink& sink, const Call& call) override {
    return inner_.strong_cells(job, sink, call);
  }
  Operand hold(const Operand& operand, Element /*arithmetic*/, const Call& /*call*/) override {
    return operand;
  }
  void let_go() noexcept override {}

 private:
  // Of a dense job, or of a symmetric one, whose distances are packed.
  Report one_less(const AssociationJob& job, Sink& sink, const Call& call);

  Backend& inner_;
  std::atomic<bool> no_deviation_{false};
};

}  // namespace gpustats
