#pragma once

#include <cstdint>

#include "base/error.h"
#include "base/matrix_view.h"
#include "runtime/callback.h"

// Typed outputs, for results that are not one stream of doubles into a Sink. Both structs are plain
// data, so a job may hold them.
namespace gpustats {

// Host memory for `size` values, which is usually an R vector.
template <class T>
struct OutputView {
  T* data;
  std::int64_t size;

  T& operator[](std::int64_t i) const {
    require_invariant(i >= 0 && i < size, "an output is too short");
    return data[i];
  }
};

// Allocates named outputs whose length is known only late in a call. Only the calling thread may
// use it, since it calls R.
struct OutputAllocator {
  Callback<const char*, DType, std::int64_t, void**> callback;

  template <class T>
  [[nodiscard]] OutputView<T> allocate(const char* name, std::int64_t size) const {
    void* data = nullptr;
    callback(name, dtype_of<T>(), size, &data);
    return {static_cast<T*>(data), size};
  }
};

}  // namespace gpustats
