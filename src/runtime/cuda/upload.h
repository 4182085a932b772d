#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "base/chunks.h"
#include "base/matrix_view.h"
#include "distance/cuda/integer_packing.h"
#include "runtime/cuda/device_context.h"
#include "runtime/task_group.h"

namespace gpustats::cuda {

// Moves host operands to the device, each thread a block at a time through its own channel.
class Uploader {
 public:
  Uploader(const Session& session, Team& team) : session_(session), team_(team) {}

  // Fills `to`, of the same shape and order, converting as needed. Returns when it is there.
  void copy(const Operand& from, const Operand& to);
  // The same into memory with no gaps, of which it returns a view.
  Operand copy(const Operand& from, void* to, Element element = Element::float64) {
    const Operand view = on_device(from, to, element);
    copy(from, view);
    return view;
  }

  // Fills `to` with the words of `from`, which is stored by column, unless some value does not fit.
  Findings copy_coded(const Operand& from, const Coding& coding, const Operand& to);

  // What a thread does while its block crosses the link. It may be empty.
  void set_meanwhile(std::function<void()> meanwhile) { meanwhile_ = std::move(meanwhile); }

  [[nodiscard]] bool saw_non_finite() const { return saw_non_finite_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  template <class Fill>
  void transfer(const Operand& to, const Blocks& blocks, std::int64_t planes, bool at_once,
                Fill fill);

  const Session& session_;
  Team& team_;
  std::atomic<bool> saw_non_finite_{false};
  double seconds_ = 0;
  std::function<void()> meanwhile_;
};

}  // namespace gpustats::cuda
