// Prints "driver <newest CUDA version that it runs>", and "gpu <compute capability>" for each GPU.

#include <cstdio>
#include <exception>

#include "platform/nvidia_driver.h"

int main() {
  try {
    const gpustats::NvidiaDriver driver = gpustats::ask_nvidia_driver();
    std::printf("driver %d\n", driver.cuda_version);
    for (const gpustats::Gpu& gpu : driver.gpus) std::printf("gpu %d\n", gpu.capability);
    return 0;
  } catch (const std::exception&) {
    return 1;
  }
}
