#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

#include "base/chunks.h"
#include "base/stopwatch.h"
#include "runtime/call.h"
#include "runtime/callback.h"
#include "runtime/sink.h"
#include "runtime/thread_pool.h"

// TaskGroup, through which all CPU work is spread over threads and can be interrupted.
namespace gpustats {

// Marks the current thread as running a task, for as long as this object lives. Making a TaskGroup
// on a marked thread is an error.
class InTask {
 public:
  InTask();
  InTask(const InTask&) = delete;
  InTask& operator=(const InTask&) = delete;
  ~InTask();
};

// A parallel for loop with progress and cancellation. The first exception, from a task or from
// Progress::poll(), stops every task at its next checkpoint and is rethrown on the calling thread,
// which is the one that made the group. That thread calls R, so a task may not make a group.
class TaskGroup {
 public:
  // Tasks in flight. Destroying it waits for those that are running and drops the others, so it
  // must be declared after everything that they use.
  class Handle {
   public:
    Handle() = default;
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();

   private:
    friend class TaskGroup;
    std::shared_ptr<Batch> batch_;
  };

  // `total_work` is what the calls to checkpoint() will add up to.
  explicit TaskGroup(const CallContext& call, double total_work = 1);

  // The number of threads, counting the calling thread.
  [[nodiscard]] int size() const { return size_; }
  // Whether every task that was started has ended. Only the calling thread may ask.
  [[nodiscard]] bool is_idle() const { return unfinished_ == 0; }

  // Only the calling thread may use these four. While it waits, it runs tasks and polls the
  // Progress. start() first waits for the handle's earlier tasks; run() is start() and then wait().
  void start(Handle& handle, std::int64_t count, Task task);
  void wait(const Handle& handle);
  void wait_until(const std::function<bool()>& done);
  void run(std::int64_t count, Task task);

  // Adds `work` to the progress, and throws if the group has been stopped. Any thread may call it,
  // and a long task must do so every few milliseconds.
  void checkpoint(double work = 0);

 private:
  void poll();
  void stop();

  int size_;
  std::shared_ptr<ThreadPool> pool_;
  Progress& progress_;
  double total_work_;
  std::thread::id caller_ = std::this_thread::get_id();
  Stopwatch since_poll_;
  std::atomic<double> work_done_{0};
  std::atomic<std::int64_t> unfinished_{0};
  FirstException errors_;
  std::atomic<bool> stopped_{false};
};

}  // namespace gpustats
