#pragma once

#include <string>

namespace gpustats {

// A shared library (a DLL on Windows), loaded at run time. It stays loaded for the life of the
// process, since CUDA's libraries have threads and exit handlers that do not survive an unload.
// Every failure is a Failure::library that names the file at fault.
class SharedLibrary {
 public:
  // `name` is an absolute path or a bare name. If the process already has a library of that bare
  // name, that one is used, so that it stays consistent with its own dependencies.
  explicit SharedLibrary(const std::string& name);

  // On Windows, adds a folder in which to look for bare names and for dependencies. Elsewhere it
  // does nothing: the rpath of the library that this code is linked into serves instead.
  static void search_in(const std::string& folder);

  // Throws if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

  // The path of the file from which the named function was actually loaded.
  [[nodiscard]] std::string file_of(const char* function_name) const;

 private:
  [[nodiscard]] void* address(const char* name) const;

  std::string name_;
  void* handle_;
};

}  // namespace gpustats
