#pragma once

#include <string>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda_abi.h"

namespace gpustats {

// The CUDA library as the package sees it. Its statuses become exceptions again.
class CudaLibrary {
 public:
  // `toolkit_folders` hold the toolkit's shared libraries.
  CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders);

  // Loads cuBLAS, and returns its files, one to a line.
  [[nodiscard]] std::string load_toolkit() const;
  // Loads cuSOLVER, and returns its file.
  [[nodiscard]] std::string load_solver() const;
  // Creates the device's context, and throws the reason if our kernels cannot run there.
  void open_device(int device) const;
  [[nodiscard]] DeviceUsage usage() const;
  // Frees the memory and threads that are kept between calls.
  void release() const;

  // For Device::run().
  RunStats invoke(const char* name, const void* job, std::int64_t job_bytes, Sink& sink,
                  const CallContext& call) const;
  // For DeviceBuffer. The memory lasts until it is freed, whatever else is released.
  [[nodiscard]] void* allocate(std::int64_t bytes, Lifetime lifetime,
                               const CallContext& call) const;
  void free(const void* data) const noexcept { table_->free(data); }

 private:
  const AbiTable* table_;
};

}  // namespace gpustats
