#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/handles.h"

namespace gpustats::cuda {

// Device memory outside the workspace. While it lives, plans have that much less of the budget.
class Reservation {
 public:
  Reservation(Session& session, const Resources& resources)
      : session_(session), resources_(resources) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    give_back();
    session_.unreserve(bytes_);
  }

  // The caller has seen that Session::room() allows it.
  template <class T>
  T* take(std::int64_t count) {
    session_.reserve(count * kBytes<T>, resources_);
    bytes_ += count * kBytes<T>;
    return static_cast<T*>(buffers_.emplace_back(make_device_memory(count * kBytes<T>)).get());
  }

  // One buffer that the workspace keeps between calls, for a job too short to allocate its own.
  // Null if it would leave plans under a quarter of the room.
  void* borrow(std::int64_t bytes) {
    const auto fits = [](std::int64_t wanted, std::int64_t room) {
      return wanted + kLeastDeviceBytes <= room / 4 * 3;
    };
    DeviceBuffer spare = session_.workspace().exchange_spare({});
    const std::int64_t all_held = spare.bytes + session_.workspace().bytes();
    if (spare.bytes >= bytes && fits(all_held, session_.allowance(resources_))) {
      session_.reserve_allocated(spare.bytes);
      loan_ = std::move(spare);
      return loan_.memory.get();
    }
    spare = {};
    if (!fits(bytes, session_.room(resources_))) return nullptr;
    session_.reserve(bytes, resources_);
    loan_.bytes = bytes;
    loan_.memory = make_device_memory(bytes);
    return loan_.memory.get();
  }

  void give_back() noexcept {
    session_.unreserve(loan_.bytes);
    if (loan_.memory) session_.workspace().exchange_spare(std::move(loan_));
    loan_ = {};
  }

 private:
  Session& session_;
  Resources resources_;
  std::vector<DeviceMemory> buffers_;
  std::int64_t bytes_ = 0;
  DeviceBuffer loan_;
};

}  // namespace gpustats::cuda
