#pragma once

#include <array>
#include <cstdint>

#include "runtime/cuda/handles.h"
#include "runtime/task_group.h"
#include "runtime/tile_plan.h"

namespace gpustats::cuda {

// Ctrl-C waits for the launches in flight, and a display's watchdog ends one at 2 s.
constexpr double kLaunchSeconds = 0.05;

// Keeps the host from running far ahead of the device, and reports the work that has been done.
class LaunchQueue {
 public:
  LaunchQueue(cudaStream_t stream, Team& team) : stream_(stream), team_(team) {}

  void wait_for_room() { land(flights_[launches_ % kDepth]); }

  // `launch()` queues kernels on the stream; `work` goes to Team::advance() when they have ended.
  template <class Launcher>
  void submit(double work, Launcher launch) {
    wait_for_room();
    Flight& flight = flights_[launches_++ % kDepth];
    record(flight.start.get(), stream_);
    launch();
    record(flight.end.get(), stream_);
    flight.work = work;
    flight.landed = false;
  }

  void drain() {
    for (Flight& flight : flights_) land(flight);
  }

  // For work that is known only once a launch has ended.
  void advance(double work) { team_.advance(work); }

  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  // A launch reads one panel buffer of each operand, so no more can be in flight than there are.
  static constexpr std::int64_t kDepth = kPanelBuffers;

  struct Flight {
    Event start = make_event(cudaEventDefault);
    Event end = make_event(cudaEventDefault);
    double work = 0;
    bool landed = true;
  };

  void land(Flight& flight) {
    if (flight.landed) return;
    team_.wait_until([&] { return has_happened(flight.end.get()); });
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, flight.start.get(), flight.end.get()),
          "time a launch");
    seconds_ += 1e-3 * milliseconds;
    flight.landed = true;
    team_.advance(flight.work);
  }

  cudaStream_t stream_;
  Team& team_;
  std::array<Flight, kDepth> flights_;
  std::int64_t launches_ = 0;
  double seconds_ = 0;
};

}  // namespace gpustats::cuda
