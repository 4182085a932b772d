#pragma once

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>

namespace gpustats {

// What R is told went wrong. Zero is kept for success across the CUDA library's C edge.
// A shared library that does not load is a device error to the user, with a remedy that R adds.
// So is a job that this set-up does not support, though nothing has failed.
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

// For a rule of our own code. Breaking it is a bug, which must end in an R error and not a crash.
inline void require_invariant(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// Unwinds work that something else has ended. Whoever ended it holds the real exception.
class Stopped : public std::exception {};

}  // namespace gpustats
