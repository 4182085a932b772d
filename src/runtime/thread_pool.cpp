#include "runtime/thread_pool.h"

#include <system_error>

#include "base/stopwatch.h"

#ifdef _WIN32
#include <process.h>
#else
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#endif

namespace gpustats {
namespace {

// The pool is never destroyed at exit, and never touched after a fork: a child has the pool's
// memory and locks but none of its threads, and would wait for them for ever.
std::shared_ptr<ThreadPool>* shared_pool = nullptr;
int shared_pool_process = 0;

// Blocks all signals while it lives, so that new threads inherit that mask. R's handlers must run
// on R's thread alone.
class SignalsBlocked {
#ifndef _WIN32
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
#endif
};

}  // namespace

bool Batch::run_next(int thread) {
  const std::int64_t index = started_++;
  if (index >= count_) return false;
  task_(index, thread);
  ++finished_;
  return true;
}

void Batch::abandon() {
  const std::int64_t started = started_.exchange(count_);
  if (started < count_) finished_ += count_ - started;
}

std::shared_ptr<ThreadPool> ThreadPool::shared(int threads) {
  if (shared_pool == nullptr || shared_pool_process != getpid() ||
      (*shared_pool)->size_ != threads) {
    close_shared();
    shared_pool = new std::shared_ptr<ThreadPool>(std::make_shared<ThreadPool>(threads));
    shared_pool_process = getpid();
  }
  return *shared_pool;
}

void ThreadPool::close_shared() {
  if (shared_pool_process == getpid()) delete shared_pool;
  shared_pool = nullptr;
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::submit(const std::shared_ptr<Batch>& batch) {
  // The caller helps, so a lone task needs no other thread.
  const bool shared = batch->count() > 1;
  if (shared && threads_.empty()) start_threads();
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(batch);
    has_work_ = true;
  }
  if (shared) wake_.notify_all();
}

bool ThreadPool::help() {
  const std::shared_ptr<Batch> batch = oldest_batch();
  return batch && batch->run_next(0);
}

void ThreadPool::start_threads() {
  [[maybe_unused]] const SignalsBlocked blocked;
  for (int thread = 1; thread < size_; ++thread) {
    try {
      threads_.emplace_back([this, thread] { thread_loop(thread); });
    } catch (const std::system_error&) {
      return;  // The system allows no more threads; those that started do the work.
    }
  }
}

void ThreadPool::thread_loop(int thread) {
  Stopwatch idle;
  while (!closing_) {
    if (const std::shared_ptr<Batch> batch = oldest_batch()) {
      while (batch->run_next(thread)) {
      }
      idle.restart();
    } else if (idle.seconds() < kSpinSeconds) {
      std::this_thread::yield();
    } else {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return has_work_ || closing_; });
      idle.restart();
    }
  }
}

// Returns null if the lock is taken, since callers ask again sooner than a blocked thread wakes.
std::shared_ptr<Batch> ThreadPool::oldest_batch() {
  if (!has_work_) return nullptr;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return nullptr;
  while (!queue_.empty() && queue_.front()->all_started()) queue_.pop_front();
  has_work_ = !queue_.empty();
  return queue_.empty() ? nullptr : queue_.front();
}

}  // namespace gpustats
