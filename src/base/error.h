#pragma once

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>

// The exceptions that native code throws.
namespace gpustats {

// The kind of an Error, from which R picks the condition's class. Zero is kept for success in the C
// ABI of the CUDA library. The user sees two of the kinds as device errors: `library`, a shared
// library that does not load, to which R adds a remedy; and `unsupported`, a job that this set-up
// cannot run, though nothing has failed.
enum class Failure : std::int32_t { argument = 1, memory, device, library, disk, unsupported };

class Error : public std::runtime_error {
 public:
  Error(Failure kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] Failure kind() const { return kind_; }

 private:
  Failure kind_;
};

constexpr const char* kOutOfHostMemory =
    "There is not enough memory for the working buffers. Remove large objects and try again.";

inline Error unexpected_error(const std::exception& cause) {
  return {Failure::device, std::string("The computation failed: ") + cause.what() +
                               ". If this happens again, restart R."};
}

// Asserts an invariant of our own code. Breaking one is a bug, which must end in an R error and not
// a crash.
inline void require_invariant(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// Unwinds a task or a job that was cancelled by an exception elsewhere. That exception is kept in a
// FirstException (runtime/callback.h), and is the one that reaches R.
class Stopped : public std::exception {};

}  // namespace gpustats
