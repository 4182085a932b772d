#pragma once

#include <cstdint>

#include "permutation/cuda/kernels.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"

namespace gpustats::cuda {

// Sums in device memory that start at zero, each held as `parts` adjacent doubles.
class PartialSums {
 public:
  static std::int64_t bytes(std::int64_t count, std::int64_t parts) {
    return count * (parts + 1) * kBytes<double>;
  }

  PartialSums(const DeviceContext& context, DeviceArena& arena, std::int64_t count,
              std::int64_t parts)
      : context_(context), parts_(parts), values_(arena.allocate<double>(count * (parts + 1))) {
    check(cudaMemsetAsync(values_, 0, bytes(count, parts), context.compute_stream()),
          "clear GPU memory");
  }

  [[nodiscard]] double* parts_of(std::int64_t sum) const { return values_ + sum * parts_; }

  // `totals` has room for all the sums.
  void download(OutputView<double> totals) const {
    double* sums = parts_of(totals.size);
    for_each_index(SumParts{values_, parts_, sums}, totals.size, context_.compute_stream());
    read_back(context_, sums, totals.size, totals.data);
  }

 private:
  const DeviceContext& context_;
  std::int64_t parts_;
  double* values_;
};

}  // namespace gpustats::cuda
