#pragma once

#include <algorithm>
#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#endif

// A copy with non-temporal (streaming) stores, for large transfers.
namespace gpustats {

// Shorter copies gain nothing by stream_copy().
constexpr std::int64_t kMinStreamedValues = 4096;

// Copies values that this core will not read again. It writes whole cache lines past the cache,
// which saves reading them first, and it prefetches across page boundaries, as the hardware does
// not.
inline void stream_copy(const double* from, std::int64_t count, double* to) {
  std::int64_t done = 0;
#if defined(__SSE2__) || defined(_M_X64)
  constexpr std::int64_t kCacheLineValues = 8;
  constexpr std::int64_t kPrefetchDistance = 1024;
  const auto phase =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) / 8 % kCacheLineValues);
  done = std::min((kCacheLineValues - phase) % kCacheLineValues, count);
  std::copy_n(from, done, to);
  for (; done + kCacheLineValues <= count; done += kCacheLineValues) {
    const double* ahead = from + std::min(done + kPrefetchDistance, count - 1);
    _mm_prefetch(reinterpret_cast<const char*>(ahead), _MM_HINT_T1);
    for (std::int64_t i = done; i < done + kCacheLineValues; i += 2) {
      _mm_stream_pd(to + i, _mm_loadu_pd(from + i));
    }
  }
  _mm_sfence();
#endif
  std::copy_n(from + done, count - done, to + done);
}

}  // namespace gpustats
