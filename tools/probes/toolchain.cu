// Needs from a toolchain what the CUDA backend does: a kernel, the static runtime, the toolkit's
// libraries through our loader, and the standard headers on which nvcc and host compilers fall out.

#include <cmath>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/portability.h"

// One run of nvcc is quicker than four.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "platform/shared_library_posix.cpp"
#include "platform/shared_library_windows.cpp"
#include "runtime/cuda/libraries.cpp"
// NOLINTEND(bugprone-suspicious-include)

__global__ void take_root(double* value) { *value = std::sqrt(*value); }

// Never called. It ties the library to the parts of the C++ runtime that the backend uses.
GPUSTATS_EXPORT void launch(double* value) {
  std::mutex mutex;
  std::unique_lock<std::mutex> lock(mutex);
  std::condition_variable().wait(lock);
  std::thread(std::function<void()>([value] { take_root<<<1, 1>>>(value); })).join();
}

// For .C(). Sets `failure` to why the toolkit's libraries do not load, if they do not.
GPUSTATS_EXPORT void probe(char** folders, const int* count, char** failure) {
  static std::string reason;
  try {
    for (int i = 0; i < *count; ++i) gpustats::SharedLibrary::search_in(folders[i]);
    gpustats::cuda::load_toolkit();
  } catch (const std::exception& error) {
    reason = error.what();
    *failure = reason.data();
  }
}
