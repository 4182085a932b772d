#include "runtime/cuda/upload.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/float_pair.h"
#include "base/stopwatch.h"
#include "base/stream_copy.h"
#include "pairwise/cuda/launch.h"

namespace gpustats::cuda {
namespace {

// Below this, a piece costs more in CUDA calls than in copying.
constexpr std::int64_t kLeastPieceValues = 32 * kKiB;
constexpr std::int64_t kMostPieceValues = kChannelBytes / kBytes<double>;
constexpr std::int64_t kMostCodedValues = kMiB;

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

// Copies a block to `buffer`, with its lines `stride` apart. Returns whether all was finite.
template <class Stored, class Sent>
bool gather(const Operand& block, void* buffer, std::int64_t stride) {
  const std::int64_t length = block.line_length();
  decltype(non_finite_bit(Stored{})) seen = 0;
  for (std::int64_t line = 0; line < block.lines(); ++line) {
    const Stored* __restrict from = static_cast<const Stored*>(block.data) + line * block.stride;
    Sent* __restrict to = static_cast<Sent*>(buffer) + line * stride;
    for (std::int64_t i = 0; i < length; ++i) {
      to[i] = convert<Sent>(from[i]);
      seen |= non_finite_bit(from[i]);
    }
  }
  return seen >> (8 * sizeof(seen) - 1) == 0;
}

// As gather(), for doubles. The device reads them sooner from memory than from a core's cache.
bool gather_streaming(const Operand& block, void* buffer, std::int64_t stride) {
  const bool unbroken = block.stride == block.rows && stride == block.rows;
  const std::int64_t length = unbroken ? block.rows * block.columns : block.rows;
  if (length < kLeastStreamedValues) return gather<double, double>(block, buffer, stride);
  // Each part is checked while it is still in the cache.
  const Pieces parts(length, 4 * kLeastStreamedValues);
  std::uint64_t seen = 0;
  for (std::int64_t line = 0; line < (unbroken ? 1 : block.columns); ++line) {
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

// As gather(), for integers from 0 to 255, such as genotypes. It gives up at any other.
bool gather_as_bytes(const Operand& block, void* buffer, std::int64_t stride) {
  const std::int64_t length = block.line_length();
  std::uint32_t seen = 0;
  for (std::int64_t line = 0; line < block.lines() && seen <= UINT8_MAX; ++line) {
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
  Element element;
  bool finite;
};

bool is_widened(const Operand& from, Element wanted) {
  return from.element == Element::int32 && wanted != Element::float_pair;
}

// Doubles are narrowed before the link and integers widened after it, so that it carries the least.
Gathered gather_narrowest(const Operand& block, Element wanted, void* buffer, std::int64_t stride) {
  if (is_widened(block, wanted)) {
    if (gather_as_bytes(block, buffer, stride)) return {Element::uint8, true};
    return {Element::int32, gather<std::int32_t, std::int32_t>(block, buffer, stride)};
  }
  auto* convert = gather_streaming;
  if (wanted == Element::float32) convert = gather<double, float>;
  if (wanted == Element::float_pair) convert = gather<double, FloatPair>;
  if (block.element == Element::int32) convert = gather<std::int32_t, FloatPair>;
  return {wanted, convert(block, buffer, stride)};
}

// Sends what a channel's buffer holds, with no gaps, and waits for that.
void send(const Channel& from, Element element, const Operand& to,
          const std::function<void()>& meanwhile = {}) {
  const std::int64_t width = to.rows * element_bytes(element);
  void* target = const_cast<void*>(to.data);
  if (element != to.element) {
    launch_widen(on_device(to, from.buffer, element), to, from.stream);
  } else if (to.columns == 1 || to.stride == to.rows) {
    check(cudaMemcpyAsync(target, from.buffer, width * to.columns, cudaMemcpyHostToDevice,
                          from.stream),
          "copy to the GPU");
  } else {
    check(cudaMemcpy2DAsync(target, to.stride * element_bytes(element), from.buffer, width, width,
                            to.columns, cudaMemcpyHostToDevice, from.stream),
          "copy to the GPU");
  }
  if (meanwhile) meanwhile();
  check(cudaStreamSynchronize(from.stream), "copy to the GPU");
}

}  // namespace

// Each column of `blocks` is `planes` columns of `to`. `fill(rows, columns, buffer, stride,
// worker)` stages a block, and returns the Element that it has written, or nothing to give up. For
// a transfer `at_once`, that must be the Element of `to`.
template <class Fill>
void Uploader::transfer(const Operand& to, const Blocks& blocks, std::int64_t planes, bool at_once,
                        Fill fill) {
  // A download that is under way has the other threads' buffers.
  at_once = at_once && team_.is_idle();
  const Operand shared = on_device(to, session_.channel(0).buffer, to.element);
  std::atomic<bool> given_up{false};
  team_.run(blocks.count(), [&](std::int64_t block, int worker) {
    if (given_up) return;
    const Range rows = blocks.rows(block);
    const Range columns = blocks.columns(block);
    const Range lines{columns.first * planes, columns.count * planes};
    const Channel own = session_.channel(worker);
    void* buffer = at_once ? const_cast<void*>(shared.block(rows, lines).data) : own.buffer;
    const std::optional<Element> staged =
        fill(rows, columns, buffer, at_once ? to.rows : rows.count, worker);
    if (!staged) {
      given_up = true;
    } else if (!at_once) {
      session_.make_current();
      send(own, *staged, to.block(rows, lines), meanwhile_);
    }
  });
  if (at_once && !given_up) send(session_.channel(0), to.element, to);
}

void Uploader::copy(const Operand& from, const Operand& to) {
  if (from.rows == 0 || from.columns == 0) return;
  const Stopwatch stopwatch;
  const Operand source = from.by_row() ? from.transposed() : from;
  const Operand target = to.by_row() ? to.transposed() : to;
  const std::int64_t size = source.rows * source.columns;
  const Blocks blocks(source.rows, source.columns,
                      std::clamp(ceil_div(size, team_.size()), kLeastPieceValues, kMostPieceValues),
                      kMostPieceValues);
  const bool at_once =
      !is_widened(from, to.element) && session_.is_small_transfer(size * element_bytes(to.element));
  transfer(target, blocks, 1, at_once,
           [&](Range rows, Range columns, void* buffer, std::int64_t stride, int /*worker*/) {
             const auto [element, finite] =
                 gather_narrowest(source.block(rows, columns), to.element, buffer, stride);
             if (!finite) saw_non_finite_ = true;
             return element;
           });
  seconds_ += stopwatch.seconds();
}

Findings Uploader::copy_coded(const Operand& from, const Coding& coding, const Operand& to) {
  const std::int64_t per_word = coding.columns_per_word();
  const std::int64_t size = to.rows * to.columns;
  const std::int64_t most = kChannelBytes / kBytes<std::uint32_t> / coding.planes;
  const Blocks blocks(to.rows, to.columns,
                      std::clamp(ceil_div(size, team_.size()), kLeastPieceValues / per_word,
                                 std::min(most, kMostCodedValues / per_word)),
                      most);
  const Operand lines{to.data,  to.rows, to.columns * coding.planes, to.rows, to.element,
                      to.order, to.place};
  std::vector<Findings> parts(team_.size());
  const auto fill = [&](Range rows, Range words, void* buffer, std::int64_t stride, int worker) {
    const std::int64_t first = words.first * per_word;
    const Range columns{first, std::min(words.count * per_word, from.columns - first)};
    parts[worker].add(
        encode(from.block(rows, columns), coding, static_cast<std::uint32_t*>(buffer), stride));
    return parts[worker].fits ? std::optional(to.element) : std::nullopt;
  };
  transfer(lines, blocks, coding.planes,
           session_.is_small_transfer(size * coding.planes * kBytes<std::uint32_t>), fill);
  Findings all;
  for (const Findings& part : parts) all.add(part);
  return all;
}

}  // namespace gpustats::cuda
