#pragma once

#include <cstdint>
#include <vector>

#include "runtime/output.h"

namespace gpustats::cpu {

// Sums to which several threads add. Each keeps its rounding errors (Knuth's two-sum), so that the
// rounded total does not depend on which thread took which task.
class ThreadSums {
 public:
  ThreadSums(int threads, std::int64_t count) : count_(count), sums_(threads * count) {}

  void add(int thread, std::int64_t index, double value) {
    sums_[thread * count_ + index].add(value);
  }

  void write(OutputView<double> totals) const {
    for (std::int64_t index = 0; index < count_; ++index) {
      Sum total;
      for (auto i = static_cast<std::size_t>(index); i < sums_.size(); i += count_) {
        total.add(sums_[i].rounded);
        total.error += sums_[i].error;
      }
      totals[index] = total.rounded + total.error;
    }
  }

 private:
  struct Sum {
    double rounded = 0;
    double error = 0;

    void add(double value) {
      const double sum = rounded + value;
      const double added = sum - rounded;
      error += (rounded - (sum - added)) + (value - added);
      rounded = sum;
    }
  };

  std::int64_t count_;
  std::vector<Sum> sums_;
};

}  // namespace gpustats::cpu
