#pragma once

#include <cstdint>

#include "runtime/callback.h"
#include "runtime/job.h"

// The C ABI of the CUDA library, which may come from another compiler than the package's own. No
// exception and no owned memory crosses it. runtime/cuda_library.h is the package's side of it, and
// cuda_entry/exports.cpp the library's.
namespace gpustats {

// A function of AbiTable returns 0, a Failure with its text in AbiMessage, or this status, which
// means that a Callback has thrown.
constexpr std::int32_t kAbiStopped = -1;

struct AbiMessage {
  char text[4096];
};

// The device memory that the CUDA library has allocated, not counting what CUDA and cuBLAS take.
struct DeviceUsage {
  std::int64_t held_bytes;       // kept for the next call
  std::int64_t last_call_bytes;  // the peak during the latest job
  std::int64_t array_bytes;      // Lifetime::persistent, which the two above leave out
  std::int64_t total_bytes;      // the capacity of the GPU in use
};

// How long an allocation is kept.
enum class Lifetime : std::int32_t {
  // Kept across calls, as for a gpuMatrix. If it does not fit, that is a memory error.
  persistent,
  // Kept within one call, as a cache. It comes out of the budget of that call's jobs, so allocate()
  // gives null if it would take more than three quarters of the available memory.
  call,
};

// A CallContext and a Sink, in a form that can cross the C ABI.
struct AbiCall {
  Resources resources;
  std::int64_t page_phase;
  Callback<const Range&> prefault;
  Callback<const Range&, const double*> store;
  Callback<double> poll;
};
static_assert(has_abi_size<AbiCall>(96) && has_abi_size<RunStats>(64));

extern "C" {

// The CUDA library's functions. CudaLibrary has a method for each, and describes it.
struct AbiTable {
  std::int32_t (*search_in)(const char* folder, AbiMessage*);
  std::int32_t (*load_toolkit)(AbiMessage* files_by_line, AbiMessage*);
  std::int32_t (*load_solver)(AbiMessage* file, AbiMessage*);
  std::int32_t (*open_device)(std::int32_t device, AbiMessage*);
  std::int32_t (*invoke)(const char* name, const void* job, std::int64_t job_bytes, const AbiCall*,
                         RunStats*, AbiMessage*);
  std::int32_t (*allocate)(std::int64_t bytes, Lifetime, const Resources*, void** data,
                           AbiMessage*);
  void (*free)(const void* data);
  void (*usage)(DeviceUsage*);
  void (*release)();
};

// The CUDA library's one export. It returns null unless both libraries have the same kBuildId, a
// hash of all our headers that `configure` writes to build_id.h.
using AbiEntry = const AbiTable*(std::uint32_t build_id);

}  // extern "C"

constexpr const char* kAbiEntryName = "gpustats_cuda_table";

}  // namespace gpustats
