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
  LaunchQueue(cudaStream_t stream, TaskGroup& tasks) : stream_(stream), tasks_(tasks) {}

  void wait_for_slot() { wait(pending_[launches_ % kDepth]); }

  // `launch()` queues kernels on the stream; `work` goes to TaskGroup::checkpoint() when they have
  // ended.
  template <class Launcher>
  void submit(double work, Launcher launch) {
    wait_for_slot();
    PendingLaunch& launched = pending_[launches_++ % kDepth];
    record_event(launched.start.get(), stream_);
    launch();
    record_event(launched.end.get(), stream_);
    launched.work = work;
    launched.finished = false;
  }

  void drain() {
    for (PendingLaunch& launched : pending_) wait(launched);
  }

  // For work that is known only once a launch has ended.
  void checkpoint(double work) { tasks_.checkpoint(work); }

  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  // A launch reads one panel buffer of each operand, so no more can be in flight than there are.
  static constexpr std::int64_t kDepth = kPanelBuffers;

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
  std::array<PendingLaunch, kDepth> pending_;
  std::int64_t launches_ = 0;
  double seconds_ = 0;
};

}  // namespace gpustats::cuda
