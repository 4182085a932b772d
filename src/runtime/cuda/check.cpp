#include "runtime/cuda/check.h"

#include <string>

#include "base/error.h"

namespace gpustats::cuda {
namespace {

// R/setup-diagnosis.R explains the faults of a set-up, which take more than a status to tell apart.
const char* remedy(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "Close other programs that use the GPU, or lower the option `gpustats.memory`.";
    case cudaErrorDevicesUnavailable:
      return "Close the program that has this GPU to itself, which nvidia-smi lists.";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "Reinstall gpustats on this machine, to build code for its GPU.";
    case cudaErrorLaunchTimeout:
      return "The watchdog of a display ended it, so restart R, and choose a GPU that drives no "
             "display or `device = \"cpu\"`.";
    case cudaErrorCallRequiresNewerDriver:
      return "Update the NVIDIA driver.";
    default:
      return "If this happens again, restart R.";
  }
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message =
      std::string("Can't ") + action + ": " + cudaGetErrorString(status) + ". " + remedy(status);
  cudaGetLastError();  // Cleared, or the next launch would be blamed for it.
  throw Error(status == cudaErrorMemoryAllocation ? Failure::memory : Failure::device, message);
}

void check_library(const char* library, int status, bool out_of_memory, const char* action) {
  if (status == 0) return;
  check(out_of_memory ? cudaErrorMemoryAllocation : cudaGetLastError(), action);
  throw Error(Failure::device, std::string("Can't ") + action + ": " + library + " gave status " +
                                   std::to_string(status) + ". " + remedy(cudaErrorUnknown));
}

}  // namespace gpustats::cuda
