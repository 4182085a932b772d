#pragma once

#include <array>
#include <cstdint>

#include "runtime/cuda/handles.h"
#include "runtime/task_group.h"
#include "runtime/tile_plan.h"

// Paces kernel launches, so that a long job reports its progress and can be interrupted.
namespace gpustats::cuda {

// A launch is sized to take about this long at the GPU's own instruction_rate(). That keeps Ctrl-C
// quick, which waits for the launches in flight, and stays far from the 2 s after which a display's
// watchdog ends a kernel.
constexpr double kLaunchSeconds = 0.05;

// Keeps the host at most two launches ahead of the device, times them, and reports their work as
// progress.
class LaunchQueue {
 public:
  LaunchQueue(cudaStream_t stream, TaskGroup& tasks) : stream_(stream), tasks_(tasks) {}

  // Waits until another launch may be queued.
  void wait_for_slot() { wait(pending_[launches_ % kMaxInFlight]); }

  // `launch()` queues kernels on the stream; `work` goes to TaskGroup::checkpoint() when they have
  // ended.
  template <class Launcher>
  void submit(double work, Launcher launch) {
    wait_for_slot();
    PendingLaunch& launched = pending_[launches_++ % kMaxInFlight];
    record_event(launched.start.get(), stream_);
    launch();
    record_event(launched.end.get(), stream_);
    launched.work = work;
    launched.finished = false;
  }

  void drain() {
    for (PendingLaunch& launched : pending_) wait(launched);
  }

  // Reports work whose amount is known only once a launch has ended.
  void checkpoint(double work) { tasks_.checkpoint(work); }

  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  // A launch reads one panel buffer of each operand, so no more launches can be in flight than an
  // operand has buffers.
  static constexpr std::int64_t kMaxInFlight = kPanelBuffers;

  struct PendingLaunch {
    Event start = make_event(cudaEventDefault);
    Event end = make_event(cudaEventDefault);
    double work = 0;
    bool finished = true;
  };

  void wait(PendingLaunch& launched) {
    if (launched.finished) return;
    tasks_.wait_until([&] { return is_complete(launched.end.get()); });
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, launched.start.get(), launched.end.get()),
          "time a launch");
    seconds_ += 1e-3 * milliseconds;
    launched.finished = true;
    tasks_.checkpoint(launched.work);
  }

  cudaStream_t stream_;
  TaskGroup& tasks_;
  std::array<PendingLaunch, kMaxInFlight> pending_;
  std::int64_t launches_ = 0;
  double seconds_ = 0;
};

}  // namespace gpustats::cuda
