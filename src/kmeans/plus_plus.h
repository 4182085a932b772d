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

// Keeps the least value that each offset has been given.
class PlusPlusSampler final : public UnpagedSink {
 public:
  explicit PlusPlusSampler(std::int64_t size) : least_(size, kInfinity) {}
  explicit PlusPlusSampler(std::vector<double> values) : least_(std::move(values)) {}

  [[nodiscard]] const std::vector<double>& values() const { return least_; }
  void swap(PlusPlusSampler& other) noexcept { least_.swap(other.least_); }

  void store(Range range, const double* values) override {
    double* least = least_.data() + range.first;
    for (std::int64_t i = 0; i < range.count; ++i) least[i] = std::min(least[i], values[i]);
  }

  double total(TaskGroup& tasks) const {
    const std::vector<double> sums = block_sums(tasks);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  // An offset drawn with a chance in proportion to its value, by a uniform number in [0, 1).
  // -1 if all are zero.
  std::int64_t draw(double uniform, TaskGroup& tasks) const {
    const std::vector<double> sums = block_sums(tasks);
    const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
    if (total == 0) return -1;
    double left = uniform * total;
    const Range block = blocks().at(spend(left, sums.data(), {0, blocks().count()}));
    return spend(left, least_.data(), block);
  }

 private:
  // Fixed, so that the sums do not depend on the threads.
  static constexpr std::int64_t kBlockValues = 16 * kKiB;

  [[nodiscard]] Chunks blocks() const {
    return {static_cast<std::int64_t>(least_.size()), kBlockValues};
  }

  std::vector<double> block_sums(TaskGroup& tasks) const {
    std::vector<double> sums(blocks().count());
    tasks.run(blocks().count(), [&](std::int64_t block, int /*thread*/) {
      const double* first = least_.data() + blocks().at(block).first;
      sums[block] = std::accumulate(first, first + blocks().at(block).count, 0.0);
    });
    return sums;
  }

  // The weight at which `left` runs out. It is never one of zero, whatever the rounding.
  static std::int64_t spend(double& left, const double* weights, Range range) {
    std::int64_t last = range.first;
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      if (weights[i] == 0) continue;
      if (left < weights[i]) return i;
      left -= weights[i];
      last = i;
    }
    left += weights[last];
    return last;
  }

  std::vector<double> least_;
};

}  // namespace gpustats
