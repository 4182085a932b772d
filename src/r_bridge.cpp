#include "r_bridge.h"

#include <new>
#include <optional>

#include "core/error.h"

namespace gpustats::r {
namespace {

std::optional<CudaLibrary> library;
bool running = false;

class Running {
 public:
  Running() {
    if (running) {
      throw Error(Failure::argument, "Another gpustats call is running. Let it end first.");
    }
    running = true;
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { running = false; }
};

const char* kind_name(Failure kind) {
  if (kind == Failure::argument) return "argument";
  return kind == Failure::memory ? "memory" : "device";
}

}  // namespace

void guarded(SEXP call, const std::function<void()>& body) {
  std::optional<Error> failure;
  try {
    const Running exclusive;
    body();
  } catch (const Error& error) {
    failure = error;
  } catch (const std::bad_alloc&) {
    failure = Error(Failure::memory, kOutOfHostMemory);
  }
  if (!failure) return;
  const Rcpp::Function stop("stop_gpustats", Rcpp::Environment::namespace_env("gpustats"));
  stop(failure->what(), kind_name(failure->kind()), Rcpp::Language("quote", call));
}

CudaLibrary& cuda_library(const std::string& path) {
  if (!library) library.emplace(path);
  return *library;
}

CudaLibrary* opened_cuda_library() { return library ? &*library : nullptr; }

}  // namespace gpustats::r
