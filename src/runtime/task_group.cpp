#include "runtime/task_group.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"

namespace gpustats {
namespace {

constexpr double kPollSeconds = 0.05;
constexpr double kLongestNapSeconds = 0.002;

// Spins at first, then naps for a small share of the wait so far.
void idle_after(double seconds) {
  if (seconds < kSpinSeconds) {
    std::this_thread::yield();
    return;
  }
  const double nap = std::min(seconds / 16, kLongestNapSeconds);
  std::this_thread::sleep_for(std::chrono::duration<double>(nap));
}

}  // namespace

Team::Pending::~Pending() {
  if (!batch_) return;
  batch_->abandon();
  const Stopwatch waited;
  while (!batch_->all_finished()) idle_after(waited.seconds());
}

Team::Team(const Call& call, double total_work)
    : size_(call.resources.threads),
      pool_(ThreadPool::shared(size_)),
      monitor_(call.monitor),
      total_work_(total_work) {}

void Team::start(Pending& pending, std::int64_t count, Task task) {
  wait(pending);
  unfinished_ += count;
  pending.batch_ = std::make_shared<Batch>(
      count, [this, task = std::move(task)](std::int64_t index, int worker) {
        if (stopped_) return;
        try {
          task(index, worker);
        } catch (...) {
          stop(std::current_exception());
        }
        --unfinished_;
      });
  pool_.submit(pending.batch_);
}

void Team::wait(const Pending& pending) {
  if (pending.batch_) wait_until([&] { return pending.batch_->all_finished(); });
}

void Team::wait_until(const std::function<bool()>& done) {
  Stopwatch idle;
  while (!done()) {
    checkpoint();
    if (pool_.help()) {
      idle.restart();
    } else {
      idle_after(idle.seconds());
    }
  }
  checkpoint();
}

void Team::run(std::int64_t count, Task task) {
  Pending pending;
  start(pending, count, std::move(task));
  wait(pending);
}

void Team::advance(double work) {
  double done = work_done_;
  while (!work_done_.compare_exchange_weak(done, done + work)) {
  }
  checkpoint();
}

void Team::checkpoint() {
  if (std::this_thread::get_id() != caller_) {
    if (stopped_) throw Stopped();
    return;
  }
  if (!stopped_ && since_poll_.seconds() >= kPollSeconds) {
    try {
      monitor_.poll(std::min(work_done_ / total_work_, 1.0));
    } catch (...) {
      stop(std::current_exception());
    }
    since_poll_.restart();
  }
  if (stopped_) std::rethrow_exception(callers_reason_ ? callers_reason_ : reason_);
}

void Team::stop(std::exception_ptr reason) {
  if (std::this_thread::get_id() == caller_ && !callers_reason_) callers_reason_ = reason;
  std::call_once(first_stop_, [&] { reason_ = std::move(reason); });
  stopped_ = true;
}

}  // namespace gpustats
