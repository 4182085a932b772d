#pragma once

#include <cstdint>
#include <vector>

#include "core/backend.h"
#include "cuda/handles.h"
#include "cuda/session.h"

namespace gpustats::cuda {

// Device memory outside the workspace. While it lives, plans have that much less of the budget.
class Reservation {
 public:
  Reservation(Session& session, const Resources& resources)
      : session_(session), resources_(resources) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { session_.unreserve(bytes_); }

  // The caller has seen that Session::room() allows it.
  template <class T>
  T* take(std::int64_t count) {
    session_.reserve(count * kBytes<T>, resources_);
    bytes_ += count * kBytes<T>;
    return static_cast<T*>(buffers_.emplace_back(make_device_memory(count * kBytes<T>)).get());
  }

 private:
  Session& session_;
  Resources resources_;
  std::vector<DeviceMemory> buffers_;
  std::int64_t bytes_ = 0;
};

}  // namespace gpustats::cuda
