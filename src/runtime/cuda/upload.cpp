#include "runtime/cuda/upload.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "base/float_pair.h"
#include "base/sparse.h"
#include "base/stopwatch.h"
#include "base/stream_copy.h"
#include "runtime/cuda/copies.h"

namespace gpustats::cuda {
namespace {

constexpr std::int64_t kMaxChunkValues = kStagingBytes / kBytes<double>;

// The top bit of the result is set if the value is NA, NaN or infinite. This form vectorises with
// SSE2 alone.
std::uint32_t non_finite_bit(std::int32_t value) {
  const auto bits = static_cast<std::uint32_t>(value);
  return bits & ~(bits - 1);
}

std::uint64_t non_finite_bit(double value) {
  constexpr std::uint64_t kExponentUnit = std::uint64_t{1} << 52;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return (bits & (0x7ff * kExponentUnit)) + kExponentUnit;
}

template <class Sent, class Stored>
Sent convert(Stored value) {
  if constexpr (std::is_same_v<Sent, FloatPair>) {
    return FloatPair(to_real<double>(value));
  } else {
    return static_cast<Sent>(value);
  }
}

// Copies a block of a matrix to `buffer`, with its lines `stride` apart. Returns whether every
// value was finite.
template <class Stored, class Sent>
bool gather(const MatrixView& block, void* buffer, std::int64_t stride) {
  const std::int64_t length = block.minor_size();
  decltype(non_finite_bit(Stored{})) seen = 0;
  for (std::int64_t line = 0; line < block.major_size(); ++line) {
    const Stored* __restrict from = static_cast<const Stored*>(block.data) + line * block.stride;
    Sent* __restrict to = static_cast<Sent*>(buffer) + line * stride;
    for (std::int64_t i = 0; i < length; ++i) {
      to[i] = convert<Sent>(from[i]);
      seen |= non_finite_bit(from[i]);
    }
  }
  return seen >> (8 * sizeof(seen) - 1) == 0;
}

// As gather(), for doubles, with non-temporal stores: the device reads them sooner from memory than
// from a core's cache.
bool gather_streaming(const MatrixView& block, void* buffer, std::int64_t stride) {
  const bool contiguous = block.stride == block.rows && stride == block.rows;
  const std::int64_t length = contiguous ? block.rows * block.columns : block.rows;
  if (length < kMinStreamedValues) return gather<double, double>(block, buffer, stride);
  // Each part is checked while it is still in the cache.
  const Chunks parts(length, 4 * kMinStreamedValues);
  std::uint64_t seen = 0;
  for (std::int64_t line = 0; line < (contiguous ? 1 : block.columns); ++line) {
    for (std::int64_t index = 0; index < parts.count(); ++index) {
      const Range part = parts.at(index);
      const double* from =
          static_cast<const double*>(block.data) + line * block.stride + part.first;
      stream_copy(from, part.count, static_cast<double*>(buffer) + line * stride + part.first);
      for (std::int64_t i = 0; i < part.count; ++i) seen |= non_finite_bit(from[i]);
    }
  }
  return seen >> 63 == 0;
}

// As gather(), for integers from 0 to 255, such as genotypes. Returns false, with the buffer
// incomplete, if it meets any other value.
bool gather_as_bytes(const MatrixView& block, void* buffer, std::int64_t stride) {
  const std::int64_t length = block.minor_size();
  std::uint32_t seen = 0;
  for (std::int64_t line = 0; line < block.major_size() && seen <= UINT8_MAX; ++line) {
    const auto* __restrict from =
        static_cast<const std::uint32_t*>(block.data) + line * block.stride;
    auto* __restrict to = static_cast<std::uint8_t*>(buffer) + line * stride;
    for (std::int64_t i = 0; i < length; ++i) {
      to[i] = static_cast<std::uint8_t>(from[i]);
      seen |= from[i];
    }
  }
  return seen <= UINT8_MAX;
}

struct Gathered {
  DType dtype;
  bool finite;
};

bool is_widened(const MatrixView& from, DType wanted) {
  return from.dtype == DType::int32 && wanted != DType::float_pair;
}

// Gathers a block in the type that sends the fewest bytes. Doubles are narrowed before they cross
// the bus. Integers cross as integers, or as bytes if they lie in 0 to 255, and are widened on the
// device.
Gathered gather_narrowest(const MatrixView& block, DType wanted, void* buffer,
                          std::int64_t stride) {
  if (is_widened(block, wanted)) {
    if (gather_as_bytes(block, buffer, stride)) return {DType::uint8, true};
    return {DType::int32, gather<std::int32_t, std::int32_t>(block, buffer, stride)};
  }
  auto* convert = gather_streaming;
  if (wanted == DType::float32) convert = gather<double, float>;
  if (wanted == DType::float_pair) convert = gather<double, FloatPair>;
  if (block.dtype == DType::int32) convert = gather<std::int32_t, FloatPair>;
  return {wanted, convert(block, buffer, stride)};
}

// Copies the contiguous values of type `dtype` in a staging buffer to `to`, and waits for the copy.
void send(const StagingBuffer& from, DType dtype, const MatrixView& to,
          const std::function<void()>& on_idle = {}) {
  const std::int64_t width = to.rows * dtype_bytes(dtype);
  void* target = const_cast<void*>(to.data);
  if (dtype != to.dtype) {
    launch_widen(on_device(to, from.buffer, dtype), to, from.stream);
  } else if (to.columns == 1 || to.stride == to.rows) {
    check(cudaMemcpyAsync(target, from.buffer, width * to.columns, cudaMemcpyHostToDevice,
                          from.stream),
          "copy to the GPU");
  } else {
    check(cudaMemcpy2DAsync(target, to.stride * dtype_bytes(dtype), from.buffer, width, width,
                            to.columns, cudaMemcpyHostToDevice, from.stream),
          "copy to the GPU");
  }
  if (on_idle) on_idle();
  check(cudaStreamSynchronize(from.stream), "copy to the GPU");
}

}  // namespace

void Uploader::transfer(const MatrixView& to, const Chunks2d& chunks, std::int64_t planes,
                        bool at_once, const FillStaging& fill) {
  // A single copy needs the other threads' staging buffers, which a download under way is using.
  at_once = at_once && tasks_.is_idle();
  const MatrixView shared = on_device(to, context_.staging_buffer(0).buffer, to.dtype);
  std::atomic<bool> abandoned{false};
  tasks_.run(chunks.count(), [&](std::int64_t chunk, int thread) {
    if (abandoned) return;
    const Range rows = chunks.rows(chunk);
    const Range columns = chunks.columns(chunk);
    const Range lines{columns.first * planes, columns.count * planes};
    const StagingBuffer own = context_.staging_buffer(thread);
    void* buffer = at_once ? const_cast<void*>(shared.block(rows, lines).data) : own.buffer;
    const std::optional<DType> staged =
        fill(rows, columns, buffer, at_once ? to.rows : rows.count, thread);
    if (!staged) {
      abandoned = true;
    } else if (!at_once) {
      context_.make_current();
      send(own, *staged, to.block(rows, lines), on_idle_);
    }
  });
  if (at_once && !abandoned) send(context_.staging_buffer(0), to.dtype, to);
}

void Uploader::copy(const MatrixView& from, const MatrixView& to) {
  if (from.rows == 0 || from.columns == 0) return;
  const Stopwatch stopwatch;
  const MatrixView source = from.by_row() ? from.transposed() : from;
  const MatrixView target = to.by_row() ? to.transposed() : to;
  const std::int64_t size = source.rows * source.columns;
  const Chunks2d chunks =
      chunks_of(source, std::clamp(ceil_div(size, tasks_.size()), kMinChunkValues, kMaxChunkValues),
                kMaxChunkValues);
  expanded_.resize(tasks_.size());
  const bool at_once =
      !is_widened(from, to.dtype) && context_.is_small_transfer(size * dtype_bytes(to.dtype));
  transfer(target, chunks, 1, at_once,
           [&](Range rows, Range columns, void* buffer, std::int64_t stride, int thread) {
             const MatrixView block = as_dense(source.block(rows, columns), expanded_[thread]);
             const auto [dtype, finite] = gather_narrowest(block, to.dtype, buffer, stride);
             if (!finite) saw_non_finite_ = true;
             return dtype;
           });
  seconds_ += stopwatch.seconds();
}

void Uploader::copy_integers(const std::int32_t* from, std::int64_t count, std::int32_t* to) {
  if (count == 0) return;
  const Stopwatch stopwatch;
  const MatrixView target{to, count, 1, count, DType::int32, Order::by_column, MemorySpace::device};
  transfer(
      target, Chunks2d(count, 1, 2 * kMaxChunkValues, 2 * kMaxChunkValues), 1, false,
      [&](Range rows, Range /*columns*/, void* buffer, std::int64_t /*stride*/, int /*thread*/) {
        std::copy_n(from + rows.first, rows.count, static_cast<std::int32_t*>(buffer));
        return DType::int32;
      });
  seconds_ += stopwatch.seconds();
}

RunStats run(const UploadJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  TaskGroup tasks(call);
  Uploader uploader(context, tasks);
  uploader.copy(job.from, job.to);
  return {0, uploader.seconds(), 0, 0, uploader.saw_non_finite() ? 1 : 0};
}

}  // namespace gpustats::cuda
