#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

// The persistent threads behind TaskGroup.
namespace gpustats {

// A task gets its own index and that of its thread, where 0 is the calling thread.
using Task = std::function<void(std::int64_t index, int thread)>;

// Waking a thread takes as long as one phase of a small job, so idle threads first spin this long.
constexpr double kSpinSeconds = 300e-6;

// Tasks 0 to count - 1, started in order. They must not throw.
class Batch {
 public:
  Batch(std::int64_t count, Task task) : count_(count), task_(std::move(task)) {}

  // Runs the next task, or returns false if all have started.
  bool run_next(int thread);
  // Drops the tasks that have not started.
  void abandon();
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] bool all_started() const { return started_ >= count_; }
  [[nodiscard]] bool all_finished() const { return finished_ == count_; }

 private:
  std::int64_t count_;
  Task task_;
  std::atomic<std::int64_t> started_{0};
  std::atomic<std::int64_t> finished_{0};
};

// Threads that outlive a call, and take batches first come, first served.
class ThreadPool {
 public:
  // This library's pool for this process; `threads` counts the caller. One caller at a time. A pool
  // of another size is replaced, but lives on for as long as anyone holds it.
  static std::shared_ptr<ThreadPool> shared(int threads);
  static void close_shared();

  explicit ThreadPool(int threads) : size_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void submit(const std::shared_ptr<Batch>& batch);
  // Runs one waiting task on the calling thread, if there is one.
  bool help();

 private:
  void start_threads();
  void thread_loop(int thread);
  std::shared_ptr<Batch> oldest_batch();

  int size_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Batch>> queue_;
  std::atomic<bool> has_work_{false};
  std::atomic<bool> closing_{false};
};

}  // namespace gpustats
