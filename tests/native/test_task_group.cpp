// The ways that a call's threads end, which R's tests cannot bring about at will.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <thread>
#include <vector>

#include "../fake-cuda/no_progress.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

class CancellingProgress final : public Progress {
 public:
  void poll(double /*fraction_done*/) override { throw std::domain_error("stop"); }
};

TEST(TaskGroup, RunsEveryTaskOnceOnAThreadOfItsOwnNumber) {
  NoProgress progress;
  for (const int threads : {1, 2, 7}) {
    TaskGroup tasks(CallContext{{0, 0, threads}, progress});
    std::vector<int> runs(5000);
    std::vector<int> by_thread(threads);
    tasks.run(5000, [&](std::int64_t index, int thread) {
      ++runs[index];
      ++by_thread.at(thread);
    });
    EXPECT_EQ(runs, std::vector<int>(5000, 1));
  }
}

// Runs endless tasks, of which one does `first`. No task may outlive the exception.
template <class Exception, class First>
void expect_stop(Progress& progress, First first) {
  std::atomic<int> running{0};
  TaskGroup tasks(CallContext{{0, 0, 4}, progress});
  const auto task = [&](std::int64_t index, int /*thread*/) {
    if (index == 2) first();
    ++running;
    try {
      for (;;) tasks.checkpoint();
    } catch (...) {
      --running;
      throw;
    }
  };
  EXPECT_THROW(tasks.run(100, task), Exception);
  EXPECT_EQ(running, 0);
}

TEST(TaskGroup, AFailingTaskStopsTheOthersAndReachesTheCaller) {
  NoProgress progress;
  for (int round = 0; round < 50; ++round) {
    expect_stop<std::range_error>(progress, [] { throw std::range_error("failed"); });
  }
}

TEST(TaskGroup, ProgressStopsEveryTask) {
  CancellingProgress progress;
  expect_stop<std::domain_error>(progress, [] {});
}

// Ctrl-C arrives, and before it has been thrown a task on another thread fails.
TEST(TaskGroup, TheExceptionOfProgressComesBeforeATasks) {
  struct Late final : Progress {
    std::atomic<bool> polled{false};
    std::atomic<bool> stopped{false};
    void poll(double /*fraction_done*/) override {
      polled = true;
      while (!stopped) std::this_thread::yield();
      throw std::domain_error("stop");
    }
  } progress;
  TaskGroup tasks(CallContext{{0, 0, 3}, progress});
  std::atomic<bool> failed{false};
  const auto task = [&](std::int64_t /*index*/, int thread) {
    try {
      while (thread == 0 || !progress.polled || failed.exchange(true)) tasks.checkpoint();
    } catch (...) {
      progress.stopped = true;
      throw;
    }
    throw std::range_error("failed");
  };
  EXPECT_THROW(tasks.run(3, task), std::domain_error);
}

// The inner group would take its own thread for R's.
TEST(TaskGroup, ATaskCannotStartTasks) {
  NoProgress progress;
  const CallContext call{{0, 0, 3}, progress};
  const auto nest = [&](std::int64_t /*index*/, int /*thread*/) { const TaskGroup inner(call); };
  for (const int count : {1, 50}) EXPECT_THROW(TaskGroup(call).run(count, nest), std::logic_error);
  EXPECT_NO_THROW(TaskGroup{call});
}

TEST(TaskGroup, KeepsItsThreadsWhenAnotherAsksForOtherThreads) {
  NoProgress progress;
  std::atomic<int> runs{0};
  const auto count = [&](std::int64_t /*index*/, int /*thread*/) { ++runs; };
  TaskGroup outer(CallContext{{0, 0, 4}, progress});
  outer.run(100, count);
  TaskGroup(CallContext{{0, 0, 2}, progress}).run(100, count);
  outer.run(100, count);
  EXPECT_EQ(runs, 300);
}

}  // namespace
}  // namespace gpustats
