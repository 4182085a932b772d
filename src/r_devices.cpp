#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "platform/instruction_set.h"
#include "platform/nvidia_driver.h"
#include "platform/shared_library.h"
#include "platform/system_limits.h"
#include "r_bridge.h"
#include "runtime/thread_pool.h"

// The entry points that describe the machine, load the CUDA libraries, and open and release
// devices.

// [[Rcpp::export(rng = false)]]
Rcpp::List ask_driver_cpp() {
  gpustats::NvidiaDriver driver{};
  gpustats::r::guarded(R_NilValue, [&] { driver = gpustats::ask_nvidia_driver(); });
  using Rcpp::Named;
  Rcpp::List gpus;
  for (const gpustats::Gpu& gpu : driver.gpus) {
    gpus.push_back(
        Rcpp::List::create(Named("name") = gpu.name, Named("capability") = gpu.capability,
                           Named("memory") = static_cast<double>(gpu.memory_bytes),
                           Named("multiprocessors") = gpu.multiprocessors,
                           Named("double_rate") = 1.0 / gpu.single_to_double_ratio,
                           Named("watchdog") = gpu.watchdog, Named("integrated") = gpu.integrated));
  }
  return Rcpp::List::create(Named("file") = driver.file, Named("status") = driver.status,
                            Named("version") = driver.cuda_version, Named("gpus") = gpus);
}

// Loads the CUDA library. Only the first call that succeeds does anything. From then on the
// package's own library, at `own_path`, cannot be unloaded either, since R may call its code for as
// long as a gpuMatrix lives.
// [[Rcpp::export(rng = false)]]
void open_cuda_library_cpp(const std::string& path, const std::vector<std::string>& folders,
                           const std::string& own_path) {
  auto& library = gpustats::r::cuda_library();
  gpustats::r::guarded(R_NilValue, [&] {
    if (library) return;
    const gpustats::SharedLibrary pinned(own_path);
    library.emplace(path, folders);
  });
}

// [[Rcpp::export(rng = false)]]
std::string load_toolkit_cpp() {
  std::string files;
  gpustats::r::guarded(R_NilValue,
                       [&] { files = gpustats::r::cuda_library().value().load_toolkit(); });
  return files;
}

// [[Rcpp::export(rng = false)]]
std::string load_solver_cpp() {
  std::string file;
  gpustats::r::guarded(R_NilValue,
                       [&] { file = gpustats::r::cuda_library().value().load_solver(); });
  return file;
}

// [[Rcpp::export(rng = false)]]
void open_gpu_cpp(int gpu) {
  gpustats::r::guarded(R_NilValue, [&] { gpustats::r::cuda_library().value().open_device(gpu); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector gpu_usage_cpp() {
  const auto& library = gpustats::r::cuda_library();
  const gpustats::DeviceUsage usage = library ? library->usage() : gpustats::DeviceUsage{};
  return Rcpp::NumericVector::create(
      Rcpp::Named("held") = static_cast<double>(usage.held_bytes),
      Rcpp::Named("last_call") = static_cast<double>(usage.last_call_bytes),
      Rcpp::Named("arrays") = static_cast<double>(usage.array_bytes),
      Rcpp::Named("total") = static_cast<double>(usage.total_bytes));
}

// [[Rcpp::export(rng = false)]]
void release_cpp() {
  gpustats::r::guarded(R_NilValue, [] {
    gpustats::ThreadPool::close_shared();
    if (const auto& library = gpustats::r::cuda_library()) library->release();
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> instruction_sets_cpp() { return gpustats::instruction_sets(); }

// [[Rcpp::export(rng = false)]]
int allowed_processors_cpp() { return gpustats::allowed_processors(); }

// All that resolve_settings() reads from outside the package: four options, a variable, the
// process's id and its number of processors. R would take ten times as long to ask for them.
// [[Rcpp::export(rng = false)]]
SEXP settings_inputs_cpp() {
  static const SEXP kOptions[] = {Rf_install("gpustats.threads"), Rf_install("gpustats.memory"),
                                  Rf_install("gpustats.progress"), Rf_install("gpustats.verbose")};
  SEXP inputs = PROTECT(Rf_allocVector(VECSXP, 7));
  for (int i = 0; i < 4; ++i) SET_VECTOR_ELT(inputs, i, Rf_GetOption1(kOptions[i]));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only R's thread sets a variable
  const char* limit = std::getenv("_R_CHECK_LIMIT_CORES_");
  SET_VECTOR_ELT(inputs, 4, Rf_mkString(limit == nullptr ? "" : limit));
  SET_VECTOR_ELT(inputs, 5, Rf_ScalarInteger(getpid()));
  SET_VECTOR_ELT(inputs, 6, Rf_ScalarInteger(gpustats::allowed_processors()));
  UNPROTECT(1);
  return inputs;
}

// [[Rcpp::export(rng = false)]]
double processor_quota_cpp(const std::string& root = "") { return gpustats::processor_quota(root); }

// [[Rcpp::export(rng = false)]]
double available_memory_cpp(const std::string& root = "") {
  return gpustats::available_memory(root);
}

// Seconds on a steady clock. R's own clocks may tick only 60 times a second, as on Windows.
// [[Rcpp::export(rng = false)]]
double steady_seconds_cpp() {
  static const gpustats::Stopwatch since_first_call;
  return since_first_call.seconds();
}
