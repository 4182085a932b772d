#pragma once

#include <cstdint>
#include <memory>

#include "base/matrix_view.h"
#include "runtime/device.h"

namespace gpustats {

// GPU memory that the package's library owns, with the type and number of its elements.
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

  // Its elements as a matrix with the shape and order of `like`. Throws if they are too few.
  [[nodiscard]] MatrixView view(const MatrixView& like) const;

 private:
  struct Deleter {
    const CudaLibrary* library;
    int process;  // that allocated it: a forked child must not call CUDA
    void operator()(void* data) const noexcept;
  };

  std::unique_ptr<void, Deleter> data_;
  DType dtype_ = DType::float64;
  std::int64_t size_ = 0;
};

// A finite host matrix that many jobs of one call read. It is uploaded once, as `dtype`, if the
// device is a GPU with memory to spare for it, and otherwise stays where it is.
class CachedMatrix {
 public:
  CachedMatrix(const Device& device, const MatrixView& host, DType dtype, const CallContext& call);

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  DeviceBuffer buffer_;
  MatrixView view_;
};

}  // namespace gpustats
