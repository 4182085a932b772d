#pragma once

#include <cstdint>
#include <memory>

#include "base/matrix_view.h"
#include "runtime/device.h"

namespace gpustats {

// Owns GPU memory on the package's side of the C ABI, and knows the type and number of its
// elements. With Lifetime::call it is empty() if the GPU has too little memory to spare.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const Device& device, DType dtype, std::int64_t size, Lifetime lifetime,
               const CallContext& call);

  [[nodiscard]] bool empty() const { return data_ == nullptr; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  // Throws unless T is the type of its elements.
  template <class T>
  [[nodiscard]] T* data() const {
    require_invariant(empty() || dtype_of<T>() == dtype_, "a device buffer has another type");
    return static_cast<T*>(data_.get());
  }

  // A contiguous view of the buffer, with the shape and order of `like`. Throws if the buffer has
  // too few elements.
  [[nodiscard]] MatrixView view(const MatrixView& like) const;

 private:
  struct Deleter {
    const CudaLibrary* library;
    int process;  // the id of the allocating process: a forked child must not call CUDA
    void operator()(void* data) const noexcept;
  };

  std::unique_ptr<void, Deleter> data_;
  DType dtype_ = DType::float64;
  std::int64_t size_ = 0;
};

// A host matrix of finite values that many jobs of one call read. It is uploaded once, as `dtype`,
// if the device is a GPU with memory to spare for it. Otherwise view() is the host matrix itself.
class CachedMatrix {
 public:
  CachedMatrix(const Device& device, const MatrixView& host, DType dtype, const CallContext& call);

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  DeviceBuffer buffer_;
  MatrixView view_;
};

}  // namespace gpustats
