#pragma once

#include <cstdint>
#include <memory>

#include "distance/source.h"
#include "runtime/device.h"
#include "runtime/device_buffer.h"
#include "runtime/memory_sink.h"

// Other ways to read a DistanceSource than tile by tile.
namespace gpustats {

// Writes the distances from `point` to a range of the points, with 0 for itself. Stored distances
// must be on the host. A file is read from column others.first up to that of `point`.
RunStats distances_from(const Device& device, const DistanceSource& source, std::int64_t point,
                        Range others, double* to, const CallContext& call);

// Distances that many jobs of one call read. They are computed or uploaded once, if the GPU has
// memory to spare for them, or on the CPU if they are few. Otherwise source() is the original.
class CachedDistances {
 public:
  CachedDistances(const Device& device, const DistanceSource& original, const CallContext& call);

  [[nodiscard]] const DistanceSource& source() const { return source_; }
  [[nodiscard]] const RunStats& stats() const { return stats_; }

 private:
  DistanceSource source_;
  DeviceBuffer on_device_;
  std::unique_ptr<HostBuffer<double>> on_host_;
  RunStats stats_;
};

}  // namespace gpustats
