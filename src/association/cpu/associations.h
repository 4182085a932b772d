#pragma once

#include <atomic>
#include <cstdint>

#include "pairwise/cpu/kernels.h"
#include "runtime/call.h"

namespace gpustats::cpu {

// Finishes a tile of a measure that is more than an inner product.
void statistic_tile(const AssociationJob& job, const Kernels& kernels, const TileWork& work);

// Takes inner products, and passes them on through clamp_correlation().
class ClampingSink final : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void store(Range run, const double* values) override;
};

// Takes correlations, and passes on what Backend::cor_pairs() gives for a threshold.
class ThresholdSink final : public UnpagedSink {
 public:
  ThresholdSink(const CorPairsJob& job, Sink& offsets) : job_(job), offsets_(offsets) {}

  void store(Range run, const double* values) override;

 private:
  const CorPairsJob& job_;
  Sink& offsets_;
  std::atomic<std::int64_t> count_{0};
};

}  // namespace gpustats::cpu
