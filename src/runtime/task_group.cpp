#include "runtime/task_group.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"

namespace gpustats {
namespace {

constexpr double kPollSeconds = 0.05;
constexpr double kMaxSleepSeconds = 0.002;

// Pauses a wait that has lasted `seconds`: it spins at first, then sleeps for a small fraction of
// the wait so far.
void idle_after(double seconds) {
  if (seconds < kSpinSeconds) {
    std::this_thread::yield();
    return;
  }
  const double sleep_seconds = std::min(seconds / 16, kMaxSleepSeconds);
  std::this_thread::sleep_for(std::chrono::duration<double>(sleep_seconds));
}

thread_local int tasks_on_this_thread = 0;

std::shared_ptr<ThreadPool> pool_for(const CallContext& call) {
  require_invariant(tasks_on_this_thread == 0, "a task cannot start tasks");
  return ThreadPool::shared(call.resources.threads);
}

}  // namespace

InTask::InTask() { ++tasks_on_this_thread; }
InTask::~InTask() { --tasks_on_this_thread; }

TaskGroup::Handle::~Handle() {
  if (!batch_) return;
  batch_->abandon();
  const Stopwatch waited;
  while (!batch_->all_finished()) idle_after(waited.seconds());
}

TaskGroup::TaskGroup(const CallContext& call, double total_work)
    : size_(call.resources.threads),
      pool_(pool_for(call)),
      progress_(call.progress),
      total_work_(total_work) {}

void TaskGroup::start(Handle& handle, std::int64_t count, Task task) {
  wait(handle);
  unfinished_ += count;
  handle.batch_ = std::make_shared<Batch>(
      count, [this, task = std::move(task)](std::int64_t index, int thread) {
        if (stopped_) return;
        try {
          const InTask marked;
          task(index, thread);
        } catch (...) {
          stop();
        }
        --unfinished_;
      });
  pool_->submit(handle.batch_);
}

void TaskGroup::wait(const Handle& handle) {
  if (handle.batch_) wait_until([&] { return handle.batch_->all_finished(); });
}

void TaskGroup::wait_until(const std::function<bool()>& done) {
  Stopwatch idle;
  while (!done()) {
    poll();
    if (pool_->help()) {
      idle.restart();
    } else {
      idle_after(idle.seconds());
    }
  }
  poll();
}

void TaskGroup::run(std::int64_t count, Task task) {
  Handle handle;
  start(handle, count, std::move(task));
  wait(handle);
}

void TaskGroup::checkpoint(double work) {
  double done = work_done_;
  while (!work_done_.compare_exchange_weak(done, done + work)) {
  }
  poll();
}

void TaskGroup::poll() {
  if (std::this_thread::get_id() != caller_) {
    if (stopped_) throw Stopped();
    return;
  }
  if (!stopped_ && since_poll_.seconds() >= kPollSeconds) {
    try {
      progress_.poll(std::min(work_done_ / total_work_, 1.0));
    } catch (...) {
      stop();
    }
    since_poll_.restart();
  }
  if (stopped_) errors_.rethrow_if_any();
}

void TaskGroup::stop() {
  errors_.capture();
  stopped_ = true;
}

}  // namespace gpustats
