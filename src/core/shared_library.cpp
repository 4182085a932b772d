#include "core/shared_library.h"

#include <utility>

#include "core/error.h"

#ifdef _WIN32
#include <windows.h>

#include <system_error>
#else
#include <dlfcn.h>
#endif

namespace gpustats {
namespace {

#ifdef _WIN32
void* open_library(const std::string& path) { return LoadLibraryA(path.c_str()); }
void* find_symbol(void* handle, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle), name));
}
std::string last_failure() {
  return std::system_category().message(static_cast<int>(GetLastError()));
}
#else
void* open_library(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* handle, const char* name) { return dlsym(handle, name); }
std::string last_failure() {
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): its state is per thread
  return reason == nullptr ? "no reason was given" : reason;
}
#endif

[[noreturn]] void fail_to_load(const std::string& path) {
  const std::string reason = last_failure();
  throw Error(Failure::device, "Can't load " + path + " (" + reason +
                                   "). If the CUDA toolkit has moved, reinstall gpustats.");
}

}  // namespace

SharedLibrary::SharedLibrary(std::string path)
    : path_(std::move(path)), handle_(open_library(path_)) {
  if (handle_ == nullptr) fail_to_load(path_);
}

void* SharedLibrary::address(const char* name) const {
  void* found = find_symbol(handle_, name);
  if (found == nullptr) fail_to_load(path_);
  return found;
}

}  // namespace gpustats
