#pragma once

#include <cstdint>
#include <map>

#include "base/numeric.h"
#include "runtime/cuda/handles.h"

namespace gpustats::cuda {

// The memory of the DeviceArrays that R holds. It outlasts sessions, and may be on any device.
class DeviceArrays {
 public:
  double* allocate(std::int64_t size) {
    DeviceMemory memory = make_device_memory(size * kBytes<double>);
    auto* values = static_cast<double*>(memory.get());
    blocks_.emplace(values, Block{std::move(memory), size * kBytes<double>});
    bytes_ += size * kBytes<double>;
    return values;
  }

  void free(const double* values) noexcept {
    const auto block = blocks_.find(values);
    if (block == blocks_.end()) return;
    bytes_ -= block->second.bytes;
    blocks_.erase(block);
  }

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  struct Block {
    DeviceMemory memory;
    std::int64_t bytes;
  };

  std::map<const double*, Block> blocks_;
  std::int64_t bytes_ = 0;
};

}  // namespace gpustats::cuda
