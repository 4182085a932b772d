#pragma once

#include <string>

namespace gpustats {

// A library that stays loaded for the life of the process: CUDA's have threads and exit handlers
// that do not survive an unload. Failures are device errors that carry the system's reason.
class SharedLibrary {
 public:
  // A bare name is searched for along the rpath of the library that this code is linked into.
  explicit SharedLibrary(std::string path);

  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  [[nodiscard]] void* address(const char* name) const;

  std::string path_;
  void* handle_;
};

}  // namespace gpustats
