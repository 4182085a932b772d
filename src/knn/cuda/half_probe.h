#pragma once

#include <cuda_runtime_api.h>

#include <memory>

namespace gpustats::cuda {

// Whether the card has tensor cores whose sums keep within HalfFormat::kAdditionError. It runs the
// prefilter's own kernel once for each DeviceContext, as one of its library()s, on terms that are
// chosen to lose the most to truncation.
struct HalfProbe {
  static constexpr const char* kName = "the probe of the tensor cores";
  static std::unique_ptr<HalfProbe> start(cudaStream_t stream);

  bool passed;
};

}  // namespace gpustats::cuda
