#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Queries NVIDIA's driver about itself and the GPUs. This needs no toolkit, so it works in a build
// without CUDA, under a driver too old for the toolkit, and in `configure`.

namespace gpustats {

struct Gpu {
  std::string name;
  std::int64_t memory_bytes;
  int capability;  // compute capability, as 86 for 8.6
  int multiprocessors;
  int single_to_double_ratio;
  bool watchdog;    // a kernel that runs for seconds is ended, as where the GPU drives a display
  bool integrated;  // its memory is the host's
};

struct NvidiaDriver {
  std::string file;
  int status;        // the first CUresult that was not success, or 0
  int cuda_version;  // the newest that it runs, as 12040 for 12.4; 0 if it does not say
  std::vector<Gpu> gpus;
};

// Throws Failure::library if there is no driver. It initialises CUDA, but creates no context.
NvidiaDriver ask_nvidia_driver();

}  // namespace gpustats
