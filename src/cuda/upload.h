#pragma once

#include <atomic>

#include "core/operand.h"
#include "core/team.h"
#include "cuda/session.h"

namespace gpustats::cuda {

// Moves host operands to the device, each thread a piece at a time through its own channel.
class Uploader {
 public:
  Uploader(const Session& session, Team& team) : session_(session), team_(team) {}

  // Fills `to`, of the same shape and order, converting as needed. Returns when it is there.
  void copy(const Operand& from, const Operand& to);
  // The same into memory with no gaps, of which it returns a view.
  template <class Real>
  Operand copy(const Operand& from, Real* to) {
    const Operand view =
        on_device(from, to, sizeof(Real) == 4 ? Element::float32 : Element::float64);
    copy(from, view);
    return view;
  }

  [[nodiscard]] bool saw_non_finite() const { return saw_non_finite_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  void copy_piece(const Operand& from, const Operand& to, const Channel& channel);

  const Session& session_;
  Team& team_;
  std::atomic<bool> saw_non_finite_{false};
  double seconds_ = 0;
};

}  // namespace gpustats::cuda
