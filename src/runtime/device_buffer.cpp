#include "runtime/device_buffer.h"

#include <unistd.h>

#include "runtime/tile_plan.h"
#include "runtime/transfer_jobs.h"

namespace gpustats {

DeviceBuffer::DeviceBuffer(const Device& device, DType dtype, std::int64_t size, Lifetime lifetime,
                           const CallContext& call)
    : dtype_(dtype) {
  require_invariant(device.cuda() != nullptr, "a device buffer needs a GPU");
  data_ = {device.cuda()->allocate(size * dtype_bytes(dtype), lifetime, call),
           Deleter{device.cuda(), getpid()}};
  size_ = empty() ? 0 : size;
}

MatrixView DeviceBuffer::view(const MatrixView& like) const {
  require_invariant(like.rows * like.columns <= size_, "a device buffer is too small");
  return on_device(like, data_.get(), dtype_);
}

void DeviceBuffer::Deleter::operator()(void* data) const noexcept {
  if (process == getpid()) library->free(data);
}

CachedMatrix::CachedMatrix(const Device& device, const MatrixView& host, DType dtype,
                           const CallContext& call)
    : view_(host) {
  if (device.cuda() == nullptr || host.minor_size() * dtype_bytes(dtype) > kMaxLineBytes) return;
  buffer_ = DeviceBuffer(device, dtype, host.rows * host.columns, Lifetime::call, call);
  if (buffer_.empty()) return;
  view_ = buffer_.view(host);
  device.run(UploadJob{host, view_}, call);
}

}  // namespace gpustats
