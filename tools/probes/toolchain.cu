// Needs from a toolchain what the CUDA backend does: a kernel, the static runtime, cuBLAS through
// the rpath, and the standard headers on which nvcc and host compilers fall out.

#include <cublas_v2.h>
#include <dlfcn.h>

#include <cmath>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

__global__ void take_root(double* value) { *value = std::sqrt(*value); }

// Never called. It ties the library to the parts of the C++ runtime that the backend uses.
extern "C" __attribute__((visibility("default"))) void launch(double* value) {
  std::mutex mutex;
  std::unique_lock<std::mutex> lock(mutex);
  std::condition_variable().wait(lock);
  std::thread(std::function<void()>([value] { take_root<<<1, 1>>>(value); })).join();
}

// For .C(). Sets the string to why cuBLAS does not load, if it does not.
extern "C" __attribute__((visibility("default"))) void probe(char** failure) {
  for (const std::string name : {"libcublasLt.so.", "libcublas.so."}) {
    if (dlopen((name + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW) == nullptr) {
      *failure = dlerror();  // NOLINT(concurrency-mt-unsafe): its state is per thread
      return;
    }
  }
}
