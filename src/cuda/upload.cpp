#include "cuda/upload.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <type_traits>

#include "core/float_pair.h"
#include "core/stopwatch.h"
#include "cuda/kernels.h"

namespace gpustats::cuda {
namespace {

// Below this, a piece costs more in CUDA calls than in copying.
constexpr std::int64_t kLeastPieceValues = 32 * kKiB;
constexpr std::int64_t kMostPieceValues = kChannelBytes / kBytes<double>;

// The top bit is set unless the value is finite. This form vectorises with SSE2 alone.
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

// Copies a block to `buffer`, closing the gaps between lines. Returns whether all was finite.
template <class Stored, class Sent>
bool gather(const Operand& block, void* buffer) {
  const std::int64_t length = block.line_length();
  decltype(non_finite_bit(Stored{})) seen = 0;
  for (std::int64_t line = 0; line < block.lines(); ++line) {
    const Stored* __restrict from = static_cast<const Stored*>(block.data) + line * block.stride;
    Sent* __restrict to = static_cast<Sent*>(buffer) + line * length;
    for (std::int64_t i = 0; i < length; ++i) {
      to[i] = convert<Sent>(from[i]);
      seen |= non_finite_bit(from[i]);
    }
  }
  return seen >> (8 * sizeof(seen) - 1) == 0;
}

// As gather(), for integers from 0 to 255, such as genotypes. It gives up at any other.
bool gather_as_bytes(const Operand& block, void* buffer) {
  const std::int64_t length = block.line_length();
  std::uint32_t seen = 0;
  for (std::int64_t line = 0; line < block.lines() && seen <= UINT8_MAX; ++line) {
    const auto* __restrict from =
        static_cast<const std::uint32_t*>(block.data) + line * block.stride;
    auto* __restrict to = static_cast<std::uint8_t*>(buffer) + line * length;
    for (std::int64_t i = 0; i < length; ++i) {
      to[i] = static_cast<std::uint8_t>(from[i]);
      seen |= from[i];
    }
  }
  return seen <= UINT8_MAX;
}

struct Gathered {
  Element element;
  bool finite;
};

// Doubles are narrowed before the link and integers widened after it, so that it carries the least.
Gathered gather_narrowest(const Operand& block, Element wanted, void* buffer) {
  if (wanted == Element::float_pair) {
    return {wanted, block.element == Element::int32 ? gather<std::int32_t, FloatPair>(block, buffer)
                                                    : gather<double, FloatPair>(block, buffer)};
  }
  if (block.element == Element::int32) {
    if (gather_as_bytes(block, buffer)) return {Element::uint8, true};
    return {Element::int32, gather<std::int32_t, std::int32_t>(block, buffer)};
  }
  if (wanted == Element::float32) return {wanted, gather<double, float>(block, buffer)};
  return {wanted, gather<double, double>(block, buffer)};
}

void send(const Operand& from, const Operand& to, cudaStream_t stream) {
  const std::int64_t width = from.rows * element_bytes(from.element);
  void* target = const_cast<void*>(to.data);
  if (from.columns == 1 || to.stride == from.rows) {
    check(cudaMemcpyAsync(target, from.data, width * from.columns, cudaMemcpyHostToDevice, stream),
          "copy to the GPU");
  } else {
    check(cudaMemcpy2DAsync(target, to.stride * element_bytes(to.element), from.data, width, width,
                            from.columns, cudaMemcpyHostToDevice, stream),
          "copy to the GPU");
  }
}

}  // namespace

void Uploader::copy(const Operand& from, const Operand& to) {
  if (from.rows == 0 || from.columns == 0) return;
  const Stopwatch stopwatch;
  const Operand source = from.by_row() ? from.transposed() : from;
  const Operand target = to.by_row() ? to.transposed() : to;
  const std::int64_t values = std::clamp(ceil_div(source.rows * source.columns, team_.size()),
                                         kLeastPieceValues, kMostPieceValues);
  const Blocks blocks(source.rows, source.columns, values, kMostPieceValues);
  team_.run(blocks.count(), [&](std::int64_t block, int worker) {
    const Range rows = blocks.rows(block);
    const Range columns = blocks.columns(block);
    copy_piece(source.block(rows, columns), target.block(rows, columns), session_.channel(worker));
  });
  seconds_ += stopwatch.seconds();
}

Findings Uploader::copy_coded(const Operand& from, const Coding& coding, const Operand& to) {
  const std::int64_t per_word = coding.columns_per_word();
  const std::int64_t most = kChannelBytes / kBytes<std::uint32_t> / coding.planes;
  const Blocks blocks(
      to.rows, to.columns,
      std::clamp(ceil_div(to.rows * to.columns, team_.size()), kLeastPieceValues / per_word,
                 kMostPieceValues / coding.planes / std::max<std::int64_t>(per_word / 4, 1)),
      most);
  // Each plane is a column of this.
  const Operand planes{to.data,  to.rows, to.columns * coding.planes, to.rows, to.element,
                       to.order, to.place};
  // CUDA takes its calls one at a time, so threads that can share one buffer make just one.
  const bool together = to.rows * to.columns <= most;
  const auto send_words = [&](const Operand& target, const Channel& channel) {
    session_.make_current();
    send(on_device(target, channel.buffer.get(), target.element), target, channel.stream.get());
    check(cudaStreamSynchronize(channel.stream.get()), "copy to the GPU");
  };

  Findings all;
  std::mutex mutex;
  std::atomic<bool> fits{true};
  team_.run(blocks.count(), [&](std::int64_t block, int worker) {
    if (!fits) return;
    const Range rows = blocks.rows(block);
    const Range words = blocks.columns(block);
    const std::int64_t first = words.first * per_word;
    const Channel& channel = session_.channel(together ? 0 : worker);
    auto* buffer = static_cast<std::uint32_t*>(channel.buffer.get());
    const Findings found =
        encode(from.block(rows, {first, std::min(words.count * per_word, from.columns - first)}),
               coding, together ? buffer + words.first * to.stride + rows.first : buffer,
               together ? to.rows : rows.count);
    if (found.fits && !together) {
      send_words(planes.block(rows, {words.first * coding.planes, words.count * coding.planes}),
                 channel);
    }
    const std::lock_guard lock(mutex);
    all.add(found);
    fits = all.fits;
  });
  if (all.fits && together) send_words(planes, session_.channel(0));
  return all;
}

void Uploader::copy_piece(const Operand& from, const Operand& to, const Channel& channel) {
  void* buffer = channel.buffer.get();
  const auto [element, finite] = gather_narrowest(from, to.element, buffer);
  if (!finite) saw_non_finite_ = true;

  const Operand staged{buffer,  from.rows,  from.columns, from.rows,
                       element, from.order, Place::host};
  session_.make_current();
  if (element == to.element) {
    send(staged, to, channel.stream.get());
  } else {
    launch_widen(staged, to, channel.stream.get());
  }
  check(cudaStreamSynchronize(channel.stream.get()), "copy to the GPU");
}

}  // namespace gpustats::cuda
