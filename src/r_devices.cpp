#include <string>
#include <vector>

#include "core/host.h"
#include "core/thread_pool.h"
#include "cpu/cpu_backend.h"
#include "r_bridge.h"

// Entry points that tell of the machine, and get and free its resources.

// One list for each GPU.
// [[Rcpp::export(rng = false)]]
Rcpp::List list_gpus_cpp(const std::string& library) {
  std::vector<gpustats::DeviceInfo> devices;
  gpustats::r::guarded(R_NilValue, [&] { devices = gpustats::r::cuda_library(library).devices(); });
  Rcpp::List gpus;
  for (const gpustats::DeviceInfo& device : devices) {
    using Rcpp::Named;
    gpus.push_back(Rcpp::List::create(
        Named("name") = std::string(device.name),
        Named("capability") = std::to_string(device.major) + "." + std::to_string(device.minor),
        Named("memory") = static_cast<double>(device.memory_bytes),
        Named("multiprocessors") = device.multiprocessors,
        Named("double_rate") = 1.0 / device.single_to_double_ratio));
  }
  return gpus;
}

// [[Rcpp::export(rng = false)]]
void open_gpu_cpp(const std::string& library, int gpu) {
  gpustats::r::guarded(R_NilValue, [&] { gpustats::r::cuda_library(library).open_device(gpu); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector gpu_usage_cpp() {
  const gpustats::CudaLibrary* library = gpustats::r::opened_cuda_library();
  const gpustats::DeviceUsage usage =
      library == nullptr ? gpustats::DeviceUsage{} : library->usage();
  return Rcpp::NumericVector::create(
      Rcpp::Named("held") = static_cast<double>(usage.held_bytes),
      Rcpp::Named("last_call") = static_cast<double>(usage.last_call_bytes));
}

// [[Rcpp::export(rng = false)]]
void release_cpp() {
  gpustats::r::guarded(R_NilValue, [] {
    gpustats::ThreadPool::close_shared();
    if (const auto* library = gpustats::r::opened_cuda_library()) library->release();
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> instruction_sets_cpp() { return gpustats::cpu::instruction_sets(); }

// [[Rcpp::export(rng = false)]]
int allowed_processors_cpp() { return gpustats::allowed_processors(); }

// [[Rcpp::export(rng = false)]]
double processor_quota_cpp(const std::string& root = "") { return gpustats::processor_quota(root); }

// [[Rcpp::export(rng = false)]]
double available_memory_cpp(const std::string& root = "") {
  return gpustats::available_memory(root);
}
