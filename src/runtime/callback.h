#pragma once

#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>

#include "base/error.h"

// Carries exceptions across threads and across the C ABI of the CUDA library.
namespace gpustats {

// Keeps the first of the exceptions that several threads catch. An exception on the thread that
// made this object takes precedence, since it may be Ctrl-C, which R must go on to handle.
class FirstException {
 public:
  // Keeps the current exception. It must be called in a catch block.
  void capture() noexcept {
    const std::lock_guard lock(mutex_);
    std::exception_ptr& kept = std::this_thread::get_id() == owner_ ? from_owner_ : from_others_;
    if (!kept) kept = std::current_exception();
  }

  void rethrow_if_any() {
    const std::lock_guard lock(mutex_);
    if (from_owner_ || from_others_)
      std::rethrow_exception(from_owner_ ? from_owner_ : from_others_);
  }

  // Returns `body()`. If that throws, a captured exception is the cause, and is thrown instead.
  template <class Body>
  auto run(Body body) {
    try {
      return body();
    } catch (...) {
      rethrow_if_any();
      throw;
    }
  }

 private:
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::exception_ptr from_owner_;
  std::exception_ptr from_others_;
};

// A reference to a function in the package's library, which the CUDA library may call too. It is
// plain data, so a job may hold it. No exception can cross the C ABI: one that the function throws
// is captured in `errors`, and the caller gets Stopped instead.
template <class... Argument>
class Callback {
 public:
  Callback() = default;

  // Both arguments must outlive the callback.
  template <class Function>
  Callback(FirstException& errors, Function& function)
      : errors_(&errors), function_(&function), try_call_(try_call<Function>) {}

  void operator()(Argument... arguments) const {
    if (try_call_(this, arguments...) != 0) throw Stopped();
  }

 private:
  template <class Function>
  static std::int32_t try_call(const Callback* self, Argument... arguments) noexcept {
    try {
      (*static_cast<const Function*>(self->function_))(arguments...);
      return 0;
    } catch (...) {
      self->errors_->capture();
      return 1;
    }
  }

  FirstException* errors_ = nullptr;
  const void* function_ = nullptr;
  std::int32_t (*try_call_)(const Callback*, Argument...) = nullptr;
};

}  // namespace gpustats
