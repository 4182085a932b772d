#include "runtime/cuda/device_context.h"

#include <algorithm>
#include <cstddef>
#include <exception>
#include <new>
#include <string>
#include <utility>

#include "base/error.h"
#include "runtime/cuda/copies.h"

namespace gpustats::cuda {
namespace {

// The workspace is kept for the next call only if it takes at most 1/32 of the GPU's memory, so
// that other programs get the rest.
constexpr std::int64_t kKeptMemoryDivisor = 32;
// Left free for CUDA itself: kernels load on first use, and allocations are rounded up.
constexpr std::int64_t kHeadroomBytes = 64 * kMiB;
// A block up to this size is left to that headroom, since asking how much memory is free takes
// longer than allocating it.
constexpr std::int64_t kSmallBlockBytes = 256 * kKiB;
// Bounds the time for which the next job that waits cannot be interrupted.
constexpr int kMaxDeferredJobs = 64;
// Every GPU has at least this many float lanes in a multiprocessor.
constexpr double kFloatLanes = 64;

int attribute(cudaDeviceAttr name, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device), "query the GPU");
  return value;
}

struct MemoryState {
  std::int64_t free;
  std::int64_t total;
};

MemoryState memory_state() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "query the GPU's memory");
  return {static_cast<std::int64_t>(free), static_cast<std::int64_t>(total)};
}

}  // namespace

DeviceContext::DeviceContext(int device)
    : device_(device),
      multiprocessors_(attribute(cudaDevAttrMultiProcessorCount, device)),
      cooperates_(attribute(cudaDevAttrCooperativeLaunch, device) != 0),
      integrated_(attribute(cudaDevAttrIntegrated, device) == 1),
      clock_hertz_(1e3 * attribute(cudaDevAttrClockRate, device)),
      single_to_double_ratio_(attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device)) {
  make_current();
  check_kernels_load();
  total_bytes_ = memory_state().total;
  compute_stream_ = make_stream(Priority::normal);
}

void DeviceContext::make_current() const { check(cudaSetDevice(device_), "open the GPU"); }

void DeviceContext::require_alive() const {
  const cudaError_t status = cudaStreamSynchronize(compute_stream());
  if (status == cudaSuccess) return;
  throw Error(Failure::device, std::string("An earlier error has ended CUDA in this process: ") +
                                   cudaGetErrorString(status) +
                                   ". To use the GPU again, restart R.");
}

// cuBLAS and cuSOLVER take some hundreds of MB as they start, and if those are lacking they say
// only that they did not start.
void DeviceContext::start_library(const char* name, const std::function<void()>& start) {
  constexpr std::int64_t kAmpleBytes = 512 * kMiB;
  try {
    start();
  } catch (const Error& error) {
    if (error.kind() != Failure::device || memory_state().free >= kAmpleBytes) throw;
    throw Error(Failure::memory, std::string("The GPU has too little free memory to start ") +
                                     name +
                                     ". Close other programs that use it, or remove gpuMatrix "
                                     "objects that are no longer needed.");
  }
}

std::int32_t* DeviceContext::status_flag() {
  if (!status_flag_) status_flag_ = make_device_memory(kBytes<std::int32_t>);
  return static_cast<std::int32_t*>(status_flag_.get());
}

double DeviceContext::instruction_rate(DType arithmetic) const {
  const double float_rate = multiprocessors_ * kFloatLanes * clock_hertz_;
  return arithmetic == DType::float64 ? float_rate / single_to_double_ratio_ : float_rate;
}

void DeviceContext::begin_job(int threads) {
  make_current();
  if (staging_buffers() < threads) {
    staging_ = make_pinned_memory(threads * kStagingBytes);
    while (staging_buffers() < threads) streams_.push_back(make_stream(Priority::high));
  }
  last_call_bytes_ = 0;
  job_is_deferred_ = false;
}

TilePlan DeviceContext::plan_and_reserve(const PairwiseProblem& problem, const KernelTraits& traits,
                                         const Resources& resources) {
  std::int64_t budget = std::min(resources.device_bytes, total_bytes_) - reserved_bytes_;
  TilePlan plan = make_tile_plan(problem, traits, budget);
  if (!workspace_.holds(plan, budget)) {
    const std::int64_t unused = unused_bytes();
    if (unused < kMiB) {
      throw Error(Failure::memory, "The GPU's memory is full. Close other programs that use it.");
    }
    budget = std::min(budget, unused);
    plan = make_tile_plan(problem, traits, budget);
    workspace_.reserve(plan, budget);
  }
  last_call_bytes_ = std::max(last_call_bytes_, held_bytes());
  return plan;
}

std::int64_t DeviceContext::available_bytes(const Resources& resources) const {
  return std::max<std::int64_t>(std::min(budget_left(resources), unused_bytes()), 0);
}

void DeviceContext::require_memory(std::int64_t bytes, const Resources& resources) const {
  if (bytes <= (bytes <= kSmallBlockBytes ? budget_left(resources) : available_bytes(resources)))
    return;
  throw Error(Failure::memory,
              "The job does not fit in the GPU memory that is free and allowed by the option "
              "`gpustats.memory`. Raise that, remove gpuMatrix objects that are no longer needed, "
              "or use `device = \"cpu\"`.");
}

std::int64_t DeviceContext::unused_bytes() const {
  // On an integrated GPU, CUDA counts the host's page cache as used. So its figure is ignored, and
  // R puts the available host memory into the budget.
  if (integrated_) return total_bytes_ - kHeadroomBytes;
  return memory_state().free + workspace_.bytes() - kHeadroomBytes;
}

WorkspaceBuffer DeviceContext::allocate(std::int64_t bytes, const Resources& resources) {
  DeviceMemory pooled = workspace_.take_from_pool(bytes);
  const bool takes_little = pooled || bytes <= kSmallBlockBytes;
  if (workspace_.bytes() > 0 &&
      bytes + workspace_.bytes() >
          (takes_little ? budget_left(resources) : available_bytes(resources))) {
    workspace_.release();
  }
  return {pooled ? std::move(pooled) : make_device_memory(bytes), bytes};
}

void DeviceContext::recycle(WorkspaceBuffer block) noexcept {
  try {
    workspace_.add_to_pool(std::move(block), total_bytes_ / kKeptMemoryDivisor);
  } catch (const std::bad_alloc&) {
    // The block has been freed instead.
    return;
  }
}

bool DeviceContext::defer() {
  job_is_deferred_ = deferred_jobs_ < kMaxDeferredJobs;
  deferred_jobs_ += job_is_deferred_ ? 1 : 0;
  return job_is_deferred_;
}

void DeviceContext::wait_for_compute() {
  deferred_jobs_ = 0;
  check(cudaStreamSynchronize(compute_stream()), "compute on the GPU");
}

void DeviceContext::reserve(std::int64_t bytes) {
  reserved_bytes_ += bytes;
  last_call_bytes_ = std::max(last_call_bytes_, held_bytes());
}

void DeviceContext::end_job() noexcept {
  if (job_is_deferred_) return;
  deferred_jobs_ = 0;
  cudaStreamSynchronize(compute_stream());
  if (std::uncaught_exceptions() > 0) {
    for (const Stream& stream : streams_) cudaStreamSynchronize(stream.get());
  }
  if (workspace_.bytes() > total_bytes_ / kKeptMemoryDivisor) workspace_.release();
}

}  // namespace gpustats::cuda
