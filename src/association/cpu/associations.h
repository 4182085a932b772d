#pragma once

#include <atomic>
#include <cstdint>

#include "pairwise/cpu/kernels.h"
#include "runtime/call.h"

namespace gpustats::cpu {

// Finishes a tile of a measure that is more than an inner product.
void measure_tile(const AssociationJob& job, const Kernels& kernels, const TileWork& work);

// Takes inner products, and passes them on through within_one().
class BoundingSink final : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void store(Range run, const double* values) override;
};

// Takes correlations, and passes on what Backend::strong_cells() gives for a threshold.
class ThresholdSink final : public UnpagedSink {
 public:
  ThresholdSink(const StrongJob& job, Sink& offsets) : job_(job), offsets_(offsets) {}

  void store(Range run, const double* values) override;

 private:
  const StrongJob& job_;
  Sink& offsets_;
  std::atomic<std::int64_t> count_{0};
};

}  // namespace gpustats::cpu
