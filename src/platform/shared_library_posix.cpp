#include "platform/shared_library.h"

#ifndef _WIN32
#include <dlfcn.h>

#include "base/error.h"

namespace gpustats {
namespace {

// If the cause is a missing dependency, dlerror() names it.
[[noreturn]] void fail_to_load(const std::string& name) {
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): its state is per thread
  throw Error(Failure::library, "Can't load " + name + " (" +
                                    (reason == nullptr ? "no reason given" : reason) + ").");
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail_to_load(name_);
}

void SharedLibrary::search_in(const std::string& /*folder*/) {}

std::string SharedLibrary::file_of(const char* function_name) const {
  Dl_info info{};
  return dladdr(address(function_name), &info) == 0 ? name_ : info.dli_fname;
}

void* SharedLibrary::address(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) fail_to_load(name_);
  return found;
}

}  // namespace gpustats
#endif
