#include "r_bridge.h"

#include <exception>
#include <new>
#include <string>

#include "base/error.h"

namespace gpustats::r {
namespace {

// The callback errors of the running body of an entry point, or null if none is running.
FirstException* running = nullptr;

// Marks a body as running, for as long as it lives.
class Running {
 public:
  Running() {
    if (running != nullptr) {
      throw Error(Failure::argument, "Another gpustats call is running. Let it end first.");
    }
    running = &errors;
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { running = nullptr; }

  FirstException errors;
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
    Running exclusive;
    exclusive.errors.run(body);
  } catch (const Error& error) {
    failure = error;
  } catch (const std::bad_alloc&) {
    failure = Error(Failure::memory, kOutOfHostMemory);
  } catch (const std::exception& error) {
    // This does not catch R's long jumps, such as Ctrl-C, for which Rcpp throws another type.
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

FirstException& callback_errors() {
  require_invariant(running != nullptr, "callbacks are made inside guarded()");
  return *running;
}

std::optional<CudaLibrary>& cuda_library() {
  static std::optional<CudaLibrary> library;
  return library;
}

}  // namespace gpustats::r
