#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/stopwatch.h"
#include "runtime/call.h"
#include "runtime/thread_pool.h"

namespace gpustats {

// The threads of one call. The first exception, from a task or from the monitor, stops every task
// at its next checkpoint and is rethrown on the calling thread. One that the calling thread has
// thrown itself comes before any other, since it may be Ctrl-C, which R must go on to handle.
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

  [[nodiscard]] int size() const { return size_; }
  // For the calling thread: whether every task that it has started has ended.
  [[nodiscard]] bool is_idle() const { return unfinished_ == 0; }

  // For the calling thread, which runs tasks and polls the monitor while it waits.
  void start(Handle& handle, std::int64_t count, Task task);
  void wait(const Handle& handle);
  void wait_until(const std::function<bool()>& done);
  void run(std::int64_t count, Task task);

  // For any thread. It is a checkpoint: a long task calls it every few milliseconds.
  void checkpoint(double work);

 private:
  void poll();
  void stop(std::exception_ptr reason);

  int size_;
  ThreadPool& pool_;
  Progress& progress_;
  double total_work_;
  std::thread::id caller_ = std::this_thread::get_id();
  Stopwatch since_poll_;
  std::atomic<double> work_done_{0};
  std::atomic<std::int64_t> unfinished_{0};
  std::once_flag first_stop_;
  std::exception_ptr reason_;
  std::exception_ptr callers_reason_;
  std::atomic<bool> stopped_{false};
};

}  // namespace gpustats
