#include "r_bridge.h"

#include <new>

#include "core/error.h"

namespace gpustats::r {
namespace {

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
  if (kind == Failure::library) return "library";
  if (kind == Failure::disk) return "disk";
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
  const Rcpp::Function stop("stop_native", Rcpp::Environment::namespace_env("gpustats"));
  stop(failure->what(), kind_name(failure->kind()), Rcpp::Language("quote", call));
}

std::optional<CudaLibrary>& cuda_library() {
  static std::optional<CudaLibrary> library;
  return library;
}

}  // namespace gpustats::r
