#include "r_bridge.h"

#include <exception>
#include <new>
#include <string>

#include "base/error.h"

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
  if (kind == Failure::unsupported) return "unsupported";
  if (kind == Failure::disk) return "disk";
  return kind == Failure::memory ? "memory" : "device";
}

void raise_in_r(const Error& error, SEXP call) {
  const Rcpp::Function stop("stop_native", Rcpp::Environment::namespace_env("gpustats"));
  stop(error.what(), kind_name(error.kind()), Rcpp::Language("quote", call));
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
  } catch (const std::exception& error) {
    // Not R's long jumps, such as Ctrl-C: Rcpp carries those in exceptions of another type.
    failure = unexpected_error(error);
  }
  if (failure) raise_in_r(*failure, call);
}

void require_input(bool condition, const char* expected) {
  if (condition) return;
  raise_in_r(Error(Failure::argument, std::string("Native code expected ") + expected +
                                          ". Pass plain numeric matrices, with no class."),
             R_NilValue);
}

std::optional<CudaLibrary>& cuda_library() {
  static std::optional<CudaLibrary> library;
  return library;
}

}  // namespace gpustats::r
