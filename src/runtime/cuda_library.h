#pragma once

#include <string>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda_abi.h"

namespace gpustats {

// The package's side of the C ABI: loads the CUDA library, calls its functions, and turns their
// statuses back into exceptions.
class CudaLibrary {
 public:
  // `toolkit_folders` hold the toolkit's shared libraries.
  CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders);

  // Loads cuBLAS and cuBLASLt, and returns their paths, one to a line.
  [[nodiscard]] std::string load_toolkit() const;
  // Loads cuSOLVER, and returns its path.
  [[nodiscard]] std::string load_solver() const;
  // Creates the device's context, and throws the reason if our kernels cannot run there.
  void open_device(int device) const;
  [[nodiscard]] DeviceUsage usage() const;
  // Frees the memory and threads that are kept between calls.
  void release() const;

  // Runs the job of that name and size on the GPU. Use it through Device::run().
  RunStats invoke(const char* name, const void* job, std::int64_t job_bytes, Sink& sink,
                  const CallContext& call) const;
  // Allocates device memory. Use it through DeviceBuffer. Persistent memory lasts until free(),
  // even after release(). Memory of Lifetime::call must be freed before the call ends.
  [[nodiscard]] void* allocate(std::int64_t bytes, Lifetime lifetime,
                               const CallContext& call) const;
  void free(const void* data) const noexcept { table_->free(data); }

 private:
  const AbiTable* table_;
};

}  // namespace gpustats
