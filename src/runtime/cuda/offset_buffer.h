#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"

// The GPU's side of runtime/offset_sink.h.
namespace gpustats::cuda {

// Offsets in device memory, to which a functor appends.
struct OffsetList {
  double* offsets;
  std::uint32_t* count;

  GPUSTATS_INLINE void append(std::int64_t offset) const {
    offsets[fetch_and_increment(count)] = static_cast<double>(offset);
  }
};

// Owns an OffsetList, and empties it into a sink whenever the next launch might overfill it.
class OffsetBuffer {
 public:
  // There are at most `elements` offsets in all.
  OffsetBuffer(DeviceContext& context, std::int64_t elements, Sink& sink, const CallContext& call)
      : context_(context),
        capacity_(std::max(kMinCapacity,
                           std::min({context.available_bytes(call.resources) / 8 / kBytes<double>,
                                     2 * kMaxTileElements, elements}))),
        arena_(context, call.resources),
        tasks_(call),
        downloader_(context, tasks_, sink) {
    context.require_memory((capacity_ + 1) * kBytes<double>, call.resources);
    list_ = {arena_.allocate<double>(capacity_), arena_.allocate<std::uint32_t>(1)};
    clear_counter(context, list_.count);
  }

  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  [[nodiscard]] double seconds() const { return downloader_.seconds(); }

  // The list, with room for `wanted` more offsets. That may be up to capacity().
  const OffsetList& with_room_for(std::int64_t wanted) {
    std::uint32_t count = 0;
    read_back(context_, list_.count, 1, &count);
    if (count > 0 && count + wanted > capacity_) {
      downloader_.copy_structs(list_.offsets, {sent_, count});
      sent_ += count;
      clear_counter(context_, list_.count);
    }
    return list_;
  }

  void flush() { with_room_for(capacity_); }

 private:
  static constexpr std::int64_t kMinCapacity = 8;

  const DeviceContext& context_;
  std::int64_t capacity_;
  DeviceArena arena_;
  TaskGroup tasks_;
  Downloader downloader_;
  OffsetList list_{};
  std::int64_t sent_ = 0;
};

}  // namespace gpustats::cuda
