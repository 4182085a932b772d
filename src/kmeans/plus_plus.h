#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "base/numeric.h"
#include "runtime/sink.h"
#include "runtime/task_group.h"

namespace gpustats {

// The D^2 sampler of k-means++. Each point's weight is its squared distance from the nearest centre
// so far. As the sink of a new centre's distances, it keeps the minimum for each point.
class PlusPlusSampler final : public UnpagedSink {
 public:
  explicit PlusPlusSampler(std::int64_t size) : weights_(size, kInfinity) {}
  explicit PlusPlusSampler(std::vector<double> values) : weights_(std::move(values)) {}

  [[nodiscard]] const std::vector<double>& values() const { return weights_; }
  void swap(PlusPlusSampler& other) noexcept { weights_.swap(other.weights_); }

  void store(Range range, const double* values) override {
    double* weights = weights_.data() + range.first;
    for (std::int64_t i = 0; i < range.count; ++i) weights[i] = std::min(weights[i], values[i]);
  }

  double total(TaskGroup& tasks) const {
    const std::vector<double> sums = chunk_sums(tasks);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  // Draws a point with a probability in proportion to its weight, by a uniform number in [0, 1).
  // Returns -1 if all weights are zero.
  std::int64_t draw(double uniform, TaskGroup& tasks) const {
    const std::vector<double> sums = chunk_sums(tasks);
    const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
    if (total == 0) return -1;
    double remaining = uniform * total;
    const Range chunk = chunks().at(find_index(remaining, sums.data(), {0, chunks().count()}));
    return find_index(remaining, weights_.data(), chunk);
  }

 private:
  // The chunk size is fixed, so that the sums do not depend on the number of threads.
  static constexpr std::int64_t kChunkValues = 16 * kKiB;

  [[nodiscard]] Chunks chunks() const {
    return {static_cast<std::int64_t>(weights_.size()), kChunkValues};
  }

  std::vector<double> chunk_sums(TaskGroup& tasks) const {
    std::vector<double> sums(chunks().count());
    tasks.run(chunks().count(), [&](std::int64_t chunk, int /*thread*/) {
      const double* first = weights_.data() + chunks().at(chunk).first;
      sums[chunk] = std::accumulate(first, first + chunks().at(chunk).count, 0.0);
    });
    return sums;
  }

  // Subtracts the weights in `range` from `remaining`, and returns the index of the one that
  // exceeds what is left. It never returns that of a zero weight, whatever the rounding.
  static std::int64_t find_index(double& remaining, const double* weights, Range range) {
    std::int64_t last = range.first;
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      if (weights[i] == 0) continue;
      if (remaining < weights[i]) return i;
      remaining -= weights[i];
      last = i;
    }
    remaining += weights[last];
    return last;
  }

  std::vector<double> weights_;
};

}  // namespace gpustats
