#include "cuda/check.h"

#include <string>

#include "core/error.h"

namespace gpustats::cuda {
namespace {

const char* remedy(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "Close other programs that use the GPU, or lower the option `gpustats.memory`.";
    case cudaErrorNoDevice:
      return "Check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it.";
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      return "Install a current NVIDIA driver.";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "Reinstall gpustats on this machine, to build code for its GPU.";
    default:
      return "If this happens again, restart R.";
  }
}

// CUDA gives the same status for a driver that is too old and for none at all.
const char* reason(cudaError_t status) {
  int version = 0;
  const bool no_driver = status == cudaErrorInsufficientDriver &&
                         cudaDriverGetVersion(&version) == cudaSuccess && version == 0;
  return no_driver ? "no NVIDIA driver was found" : cudaGetErrorString(status);
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message =
      std::string("Can't ") + action + ": " + reason(status) + ". " + remedy(status);
  cudaGetLastError();  // Cleared, or the next launch would be blamed for it.
  throw Error(status == cudaErrorMemoryAllocation ? Failure::memory : Failure::device, message);
}

}  // namespace gpustats::cuda
