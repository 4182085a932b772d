// The ways that a call's threads end, which R's tests cannot bring about at will.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <thread>
#include <vector>

#include "runtime/task_group.h"

namespace gpustats {
namespace {

class Refusing final : public Monitor {
 public:
  void poll(double /*fraction_done*/) override { throw std::domain_error("stop"); }
};

class Patient final : public Monitor {
 public:
  void poll(double /*fraction_done*/) override {}
};

TEST(Team, RunsEveryTaskOnceOnAThreadOfItsOwnNumber) {
  Patient monitor;
  for (const int threads : {1, 2, 7}) {
    Team team(Call{{0, 0, threads}, monitor});
    std::vector<int> runs(5000);
    std::vector<int> by_worker(threads);
    team.run(5000, [&](std::int64_t index, int worker) {
      ++runs[index];
      ++by_worker.at(worker);
    });
    EXPECT_EQ(runs, std::vector<int>(5000, 1));
  }
}

// Runs endless tasks, of which one does `first`. No task may outlive the exception.
template <class Exception, class First>
void expect_stop(Monitor& monitor, First first) {
  std::atomic<int> running{0};
  Team team(Call{{0, 0, 4}, monitor});
  const auto task = [&](std::int64_t index, int /*worker*/) {
    if (index == 2) first();
    ++running;
    try {
      for (;;) team.advance(0);
    } catch (...) {
      --running;
      throw;
    }
  };
  EXPECT_THROW(team.run(100, task), Exception);
  EXPECT_EQ(running, 0);
}

TEST(Team, AFailingTaskStopsTheOthersAndReachesTheCaller) {
  Patient monitor;
  for (int round = 0; round < 50; ++round) {
    expect_stop<std::range_error>(monitor, [] { throw std::range_error("failed"); });
  }
}

TEST(Team, TheMonitorStopsEveryTask) {
  Refusing monitor;
  expect_stop<std::domain_error>(monitor, [] {});
}

// Ctrl-C arrives, and before it has been thrown a task on another thread fails.
TEST(Team, TheMonitorsExceptionComesBeforeATasks) {
  struct Late final : Monitor {
    std::atomic<bool> polled{false};
    std::atomic<bool> stopped{false};
    void poll(double /*fraction_done*/) override {
      polled = true;
      while (!stopped) std::this_thread::yield();
      throw std::domain_error("stop");
    }
  } monitor;
  Team team(Call{{0, 0, 3}, monitor});
  std::atomic<bool> failed{false};
  const auto task = [&](std::int64_t /*index*/, int worker) {
    try {
      while (worker == 0 || !monitor.polled || failed.exchange(true)) team.advance(0);
    } catch (...) {
      monitor.stopped = true;
      throw;
    }
    throw std::range_error("failed");
  };
  EXPECT_THROW(team.run(3, task), std::domain_error);
}

}  // namespace
}  // namespace gpustats
