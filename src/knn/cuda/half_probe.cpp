#include "knn/cuda/half_probe.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "knn/cuda/prefilter_kernels.h"
#include "runtime/cuda/handles.h"

namespace gpustats::cuda {
namespace {

constexpr std::int32_t kProbeTerms = kHalfTermsStep;

// One round of one block of queries and one tile. It is copied to the device and back as a whole.
struct alignas(16) ProbeArrays {
  std::uint16_t queries[kBlockQueries * kProbeTerms];
  std::uint16_t references[kTilePoints * kProbeTerms];
  float half_squares[kTilePoints];
  float thresholds[kBlockQueries];
  std::int32_t counts[kBlockQueries];
  Candidate candidates[kBlockQueries * kTilePoints];
  std::int32_t tile_count;
  std::int32_t tile;
};

// The search over the arrays at this address, which may be on the device.
Search probe_search(ProbeArrays* arrays) {
  Search search{};
  search.frame.columns = kProbeTerms;
  search.references = {
      nullptr, nullptr, kTilePoints, kProbeTerms, true, arrays->references, arrays->half_squares,
      nullptr};
  search.queries = {nullptr, nullptr,         kBlockQueries, kProbeTerms,
                    true,    arrays->queries, nullptr,       nullptr};
  search.states = {nullptr,    arrays->thresholds, arrays->counts,
                   nullptr,    arrays->candidates, arrays->thresholds,
                   kTilePoints};
  return search;
}

// A point has one value near 1, and the others smaller by a power of two from 1 to 2^-13. So among
// the products there are small ones at every distance from the last bit of the large one. Half of
// the points are positive, with all bits set, so that truncation errors add up. The others have
// scrambled bits and signs, so that terms cancel.
float probe_value(std::int64_t point, std::int64_t k) {
  const auto bits = static_cast<std::uint32_t>(point * kProbeTerms + k + 1) * 2654435761U >> 16;
  const std::int64_t shift = k == point / 28 % 2 * 17 ? 0 : point / 2 % 14;
  const float scrambled =
      (bits % 2 == 0 ? 1.0F : -1.0F) * static_cast<float>(1024 + bits / 2 % 1024);
  return (point % 2 == 0 ? 2047.0F : scrambled) / static_cast<float>(1024 << shift);
}

// Some sums start from zero, and the others from a term that is larger than all the products.
float probe_half_square(std::int64_t point) {
  return point < kTilePoints / 2
             ? 0
             : std::ldexp(point % 4 < 2 ? -1.0F : 1.0F, static_cast<int>(point % 27));
}

bool is_within_model(std::int64_t query, const Candidate& found) {
  double sum = -probe_half_square(found.position);
  double abs_sum = std::fabs(sum);
  for (std::int64_t k = 0; k < kProbeTerms; ++k) {
    const double term = static_cast<double>(probe_value(query, k)) * probe_value(found.position, k);
    sum += term;
    abs_sum += std::fabs(term);
  }
  return std::fabs(found.score - sum) <= kProbeTerms * HalfFormat::kAdditionError * abs_sum;
}

bool sums_are_within_model(cudaStream_t stream) {
  const auto arrays = std::make_unique<ProbeArrays>();
  const Search on_host = probe_search(arrays.get());
  for (std::int64_t point = 0; point < kBlockQueries; ++point) {
    for (std::int64_t k = 0; k < kProbeTerms; ++k) {
      on_host.queries.half_at(point, k) = HalfFormat::encode(probe_value(point, k));
    }
    arrays->thresholds[point] = -kFloatInfinity;
    if (point < kTilePoints) arrays->half_squares[point] = probe_half_square(point);
  }
  std::copy_n(arrays->queries, kTilePoints * kProbeTerms, arrays->references);
  arrays->tile_count = 1;

  const DeviceMemory memory = make_device_memory(kBytes<ProbeArrays>);
  auto* on_device = static_cast<ProbeArrays*>(memory.get());
  constexpr const char* kAction = "test the tensor cores";
  check(
      cudaMemcpyAsync(on_device, arrays.get(), sizeof(ProbeArrays), cudaMemcpyHostToDevice, stream),
      kAction);
  launch_half_prefilter(probe_search(on_device), {{0, 1}, &on_device->tile_count, &on_device->tile},
                        stream);
  check(
      cudaMemcpyAsync(arrays.get(), on_device, sizeof(ProbeArrays), cudaMemcpyDeviceToHost, stream),
      kAction);
  check(cudaStreamSynchronize(stream), kAction);

  for (std::int64_t query = 0; query < kBlockQueries; ++query) {
    if (arrays->counts[query] != kTilePoints) return false;
    for (std::int32_t i = 0; i < kTilePoints; ++i) {
      if (!is_within_model(query, on_host.shortlist(query)[i])) return false;
    }
  }
  return true;
}

}  // namespace

std::unique_ptr<HalfProbe> HalfProbe::start(cudaStream_t stream) {
  return std::make_unique<HalfProbe>(
      HalfProbe{prepare_half_prefilter() && sums_are_within_model(stream)});
}

}  // namespace gpustats::cuda
