#pragma once

#include <cstddef>
#include <type_traits>

#include "runtime/call.h"
#include "runtime/sink.h"

// A job is a plain struct that describes one operation. It lives in its feature's job.h, and has:
//   kName     by which the CUDA library finds the operation (see cuda_entry/operations.h)
//   kRunsOn   the devices that can run it
// The feature defines these two functions, or one of them, and Device::run() picks:
//   in cpu/    RunStats run_on_cpu(const Job&, Sink&, const CallContext&)
//   in cuda/   RunStats cuda::run(const Job&, DeviceContext&, Sink&, const CallContext&)
namespace gpustats {

enum class RunsOn { cpu, gpu, both };

// The two libraries may come from different compilers. So a job has fields of fixed width, and
// asserts this, with which each compiler checks that it lays the job out as the other does.
template <class Job>
constexpr bool has_abi_size(std::size_t bytes) {
  return std::is_trivially_copyable_v<Job> && (sizeof(void*) != 8 || sizeof(Job) == bytes);
}

}  // namespace gpustats
