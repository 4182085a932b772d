#pragma once

#include <string>

namespace gpustats {

// A library that stays loaded for the life of the process: CUDA's have threads and exit handlers
// that do not survive an unload. Failures are library errors that name the file at fault.
class SharedLibrary {
 public:
  // `name` is an absolute path or a bare name. A library of that bare name that the process already
  // has is the one returned, so that it stays paired with its own dependencies.
  explicit SharedLibrary(const std::string& name);

  // On Windows, adds a folder in which to look for bare names and for dependencies. Elsewhere the
  // rpath of the library that this code is linked into does that job.
  static void search_in(const std::string& folder);

  // Throws if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

  // The file from which one of its functions was really loaded.
  [[nodiscard]] std::string file_of(const char* function_name) const;

 private:
  [[nodiscard]] void* address(const char* name) const;

  std::string name_;
  void* handle_;
};

}  // namespace gpustats
