#pragma once

#include <cstdint>

#include "linalg/array_op.h"
#include "linalg/cuda/elementwise.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/launch_queue.h"

namespace gpustats::cuda {

// What a routine works with. Its scratch memory lasts until the step ends.
class StepContext {
 public:
  StepContext(const Step& asked, Session& opened, const Call& running)
      : step(asked), session(opened), call(running), memory_(opened, running.resources) {}

  template <class T>
  T* scratch(std::int64_t count) {
    session.require_room(count * kBytes<T>, call.resources);
    return memory_.take<T>(count);
  }

  void each(const CellTask& task, std::int64_t count) const {
    launch_cells(task, count, session.compute_stream());
  }

  // Calls `solve` on as many of the right-hand sides `y` at a time as make one launch. Each takes
  // up to rows^2 multiplications.
  template <class Solve>
  void solve_in_pieces(const Operand& y, Solve solve) const {
    constexpr std::int64_t kRoundColumns = 32;
    const auto terms =
        static_cast<std::int64_t>(session.instruction_rate(step.arithmetic) * kLaunchSeconds);
    const Pieces pieces(y.columns, round_up(1 + terms / y.rows / y.rows, kRoundColumns));
    if (pieces.count() == 1) return solve(y);
    Team team(call, static_cast<double>(pieces.count()));
    LaunchQueue queue(session.compute_stream(), team);
    for (std::int64_t i = 0; i < pieces.count(); ++i) {
      queue.submit(1, [&] { solve(y.block({0, y.rows}, pieces.at(i))); });
    }
    queue.drain();
  }

  // The step's one word on the device, through which kernels report. It starts at 0.
  [[nodiscard]] std::int32_t* cleared_word() const {
    std::int32_t* word = session.word();
    check(cudaMemsetAsync(word, 0, sizeof(*word), session.compute_stream()), "clear GPU memory");
    return word;
  }

  [[nodiscard]] std::int32_t read(const std::int32_t* word) const {
    std::int32_t value = 0;
    read_back(session, word, 1, &value);
    return value;
  }

  // An array in the step's arithmetic: itself, or a copy in floats that unstage() writes back.
  Operand stage(const Array& array) {
    if (step.arithmetic == Element::float64) return array.operand();
    auto* floats = scratch<float>(array.size());
    each(Convert<float, double>{floats, array.values}, array.size());
    return on_device(array.operand(), floats, Element::float32);
  }

  void unstage(const Operand& staged, const Array& array) const {
    if (staged.element == Element::float64) return;
    each(Convert<double, float>{array.values, static_cast<const float*>(staged.data)},
         array.size());
  }

  const Step& step;
  Session& session;
  const Call& call;

 private:
  Reservation memory_;
};

}  // namespace gpustats::cuda
