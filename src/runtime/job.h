#pragma once

#include <cstddef>
#include <type_traits>

#include "runtime/call.h"
#include "runtime/sink.h"

// A job is a plain struct that Device::run() takes. It lives in its feature's job.h, and has:
//   kName     by which the CUDA library finds its type (see cuda_entry/operations.h)
//   kRunsOn   the devices that can run it
// The feature defines these two functions, or one of them, and Device::run() picks:
//   in cpu/    RunStats run_on_cpu(const Job&, Sink&, const CallContext&)
//   in cuda/   RunStats cuda::run(const Job&, DeviceContext&, Sink&, const CallContext&)
namespace gpustats {

enum class RunsOn { cpu, gpu, both };

// The two libraries may come from different compilers. So a job has fields of fixed width, and a
// static_assert of this function beside it, by which both compilers must agree on its size.
template <class Job>
constexpr bool has_abi_size(std::size_t bytes) {
  return std::is_trivially_copyable_v<Job> && (sizeof(void*) != 8 || sizeof(Job) == bytes);
}

}  // namespace gpustats
